"""Timecards, pay and the bank ledger for Tallowwood Bakery."""
