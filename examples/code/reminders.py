"""The letters that go to customers."""

from datetime import date

from invoices import late_fee


def reminder(amount: float, due: date) -> str:
    total = amount + late_fee(amount, due, date.today())
    return f"Please pay {total:.2f} within a week."
