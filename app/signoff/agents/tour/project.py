"""The tiny project that the tour works in: a shopping cart with two bugs, and the tests that show them."""

from pathlib import Path

FIXES = {
    "sum(price for price": "sum(price * quantity for price",
    "return int(net": "return round(net",
}

_CART = """\
# Prices are in cents, and an item is (price, quantity).
def subtotal(items):
    return sum(price for price, quantity in items)


def discounted(amount, percent):
    if not 0 <= percent <= 100:
        raise ValueError(f"not a percentage: {percent}")
    return amount * (100 - percent) / 100


def total(items, discount=0, tax_rate=0.08):
    net = discounted(subtotal(items), discount)
    return int(net + net * tax_rate)
"""

_TESTS = """\
import unittest

from cart import discounted, subtotal, total


class CartTest(unittest.TestCase):
    def test_each_item_counts(self):
        self.assertEqual(subtotal([(250, 2), (100, 1)]), 600)

    def test_a_discount_is_a_percentage(self):
        self.assertEqual(discounted(1000, 10), 900)

    def test_the_total_is_rounded_to_the_nearest_cent(self):
        self.assertEqual(total([(999, 1)]), 1079)
"""

_FILES = {
    "cart.py": _CART,
    "test_cart.py": _TESTS,
    "README.md": "# Shop\n\nA project made for signoff's tour. Nothing in it matters.\n",
    ".gitignore": "__pycache__/\n.tour/\n",
}


def prepare(directory: Path) -> None:
    """Write the project into a new or empty directory."""
    directory.mkdir(parents=True, exist_ok=True)
    for name, content in _FILES.items():
        with (directory / name).open("x", encoding="utf-8") as file:
            file.write(content)
