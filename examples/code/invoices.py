"""What a customer owes."""

from datetime import date

MONTHLY_RATE = 0.02
GRACE_DAYS = 14


def late_fee(amount: float, due: date, today: date) -> float:
    """The charge on an overdue invoice. Each month that has begun counts in full."""
    days_late = (today - due).days - GRACE_DAYS
    if days_late <= 0:
        return 0.0
    months = days_late // 30 + 1
    return round(amount * MONTHLY_RATE * months, 2)
