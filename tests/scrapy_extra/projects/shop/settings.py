SPIDER_MODULES = ["shop.spiders"]
ROBOTSTXT_OBEY = True
ITEM_PIPELINES = {"shop.pipelines.RequirePrice": 100, "shop.pipelines.AddTax": 200}
