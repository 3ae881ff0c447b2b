"""Audits and rebooks the outpatient physiotherapy diary."""
