from decimal import Decimal

import scrapy
from itemloaders.processors import Identity, MapCompose, TakeFirst
from scrapy.loader import ItemLoader


class Product(scrapy.Item):
    name = scrapy.Field(serializer=str.upper)
    price = scrapy.Field()
    with_tax = scrapy.Field()
    tags = scrapy.Field()


class ProductLoader(ItemLoader):
    default_item_class = Product
    default_output_processor = TakeFirst()
    name_in = MapCompose(str.strip)
    price_in = MapCompose(Decimal)
    tags_out = Identity()
