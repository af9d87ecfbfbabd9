from decimal import Decimal

from scrapy.exceptions import DropItem


class RequirePrice:
    def process_item(self, item):
        if "price" not in item:
            raise DropItem("no price")
        return item


class AddTax:
    def process_item(self, item):
        item["with_tax"] = item["price"] * Decimal("1.2")
        return item
