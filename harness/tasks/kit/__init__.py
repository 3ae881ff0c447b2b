"""Tasks written with the kit: a seeded fixture, deliverables, and checks that run in a container of their own."""
