"""Larkfield's helpdesk."""
