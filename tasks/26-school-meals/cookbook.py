"""The kitchen's repertoire. A seed varies the amounts, some ingredients and the labels."""

from typing import NamedTuple


class Ingredient(NamedTuple):
    unit: str
    allergens: str = ""
    alias: str = ""
    animal: str = ""


# The first word of each is the one that labels print; the second heads Brackwater's column.
WORDS = {
    "celery": ["celeriac", "celery"],
    "crustaceans": ["prawn", "crustaceans", "shellfish"],
    "egg": ["egg", "eggs"],
    "fish": ["anchovy", "fish", "pollock"],
    "gluten": ["wheat", "gluten", "barley", "oats", "coeliac"],
    "lupin": ["lupin", "lupine"],
    "milk": ["milk", "dairy", "whey", "lactose"],
    "molluscs": ["oyster", "molluscs", "shellfish"],
    "mustard": ["mustard", "mustards"],
    "peanuts": ["peanut", "peanuts", "groundnuts"],
    "sesame": ["sesame", "tahini"],
    "soya": ["soya", "soybeans", "soy"],
    "sulphites": ["sulphites", "sulfites"],
    "tree nuts": ["almond", "nuts", "hazelnuts", "cashews"],
}
PANTRY = {
    "plain flour": Ingredient("g", "gluten", "flour"),
    "butter": Ingredient("g", "milk"),
    "whole milk": Ingredient("ml", "milk", "milk"),
    "cheddar": Ingredient("g", "milk", "grated cheese"),
    "eggs": Ingredient("each", "egg"),
    "dried pasta": Ingredient("g", "gluten", "pasta"),
    "stock powder": Ingredient("g", "celery", "bouillon"),
    "chopped tomatoes": Ingredient("g", "", "tinned tomatoes"),
    "onions": Ingredient("g"),
    "carrots": Ingredient("g"),
    "potatoes": Ingredient("g"),
    "rice": Ingredient("g"),
    "red lentils": Ingredient("g", "", "lentils"),
    "butter beans": Ingredient("g"),
    "rapeseed oil": Ingredient("ml", "", "oil"),
    "coconut milk": Ingredient("ml"),
    "curry paste": Ingredient("g", "mustard"),
    "soy sauce": Ingredient("ml", "soya gluten"),
    "worcester sauce": Ingredient("ml", "fish gluten", "", "fish"),
    "beef mince": Ingredient("g", "", "minced beef", "meat"),
    "chicken thigh": Ingredient("g", "", "chicken", "meat"),
    "sausages": Ingredient("each", "sulphites gluten", "", "pork"),
    "white fish": Ingredient("g", "fish", "", "fish"),
    "gelatine": Ingredient("g", "", "", "pork"),
    "caster sugar": Ingredient("g", "", "sugar"),
    "rolled oats": Ingredient("g", "gluten", "oats"),
    "apples": Ingredient("each"),
    "orange juice": Ingredient("ml"),
    "sultanas": Ingredient("g", "sulphites"),
    "chocolate chips": Ingredient("g", "soya milk"),
    "vanilla extract": Ingredient("ml", "", "vanilla"),
}
# Each line is a name and a typical amount; one that ends in ? is on the card in some weeks only.
PREPARATIONS = {
    "Vegetable stock": ("ml", "stock powder 40, onions 200, carrots 150"),
    "Roux": ("g", "butter 1000, plain flour 1000"),
    "White sauce": ("ml", "Roux 250, whole milk 1750, Vegetable stock 250?"),
    "Cheese sauce": ("ml", "White sauce 1750, cheddar 350"),
    "Tomato base": ("ml", "chopped tomatoes 1500, Vegetable stock 500, rapeseed oil 45, onions 300"),
    "Ragù": ("g", "beef mince 1000, Tomato base 1000, worcester sauce 30?"),
    "Gravy": ("ml", "Vegetable stock 1750, Roux 120, worcester sauce 15?, soy sauce 10?"),
    "Mash": ("g", "potatoes 2000, butter 80, whole milk 150?"),
    "Sweet pastry": ("g", "plain flour 1000, butter 500, eggs 3, caster sugar 200"),
    "Custard": ("ml", "whole milk 1750, eggs 6, caster sugar 150, vanilla extract 10"),
}
MAINS = {
    "Lasagne": "Ragù 2000, Cheese sauce 1500, dried pasta 750",
    "Cottage pie": "Ragù 2250, Mash 2500, Gravy 500",
    "Sausage and mash": "sausages 30, Mash 2750, Gravy 1000",
    "Fish pie": "white fish 1500, White sauce 1250, Mash 2000, eggs 5?",
    "Chicken curry": "chicken thigh 1500, curry paste 200, Tomato base 750, coconut milk 500, rice 1250",
    "Macaroni cheese": "dried pasta 1250, Cheese sauce 2000, cheddar 200",
    "Tomato pasta": "dried pasta 1250, Tomato base 1750, cheddar 250?",
    "Lentil dhal": "red lentils 1000, coconut milk 750, Vegetable stock 1000, rice 1250, curry paste 90?",
    "Egg fried rice": "rice 1250, eggs 12, soy sauce 90, carrots 500, rapeseed oil 60",
    "Bean hotpot": "butter beans 1500, Tomato base 1000, potatoes 1750",
    "Jacket potato": "potatoes 4500, butter beans 1000, rapeseed oil 30",
}
PUDDINGS = {
    "Apple pie": "apples 12, Sweet pastry 1000, Custard 1500",
    "Flapjack": "rolled oats 750, butter 350, caster sugar 250, sultanas 200?",
    "Chocolate sponge": "plain flour 500, eggs 8, butter 400, chocolate chips 250, Custard 1250?",
    "Orange jelly": "orange juice 2250, gelatine 60, caster sugar 100",
    "Coconut rice": "rice 500, coconut milk 1750, caster sugar 150, vanilla extract 15",
    "Baked apple": "apples 20, caster sugar 100, sultanas 250?",
}
