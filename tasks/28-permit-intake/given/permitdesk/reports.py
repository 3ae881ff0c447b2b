import csv
import os

REGISTER = "number ref channel filed type parcel address applicant phone valuation permit_fee review_fee".split()


def write_register(store, path):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, "w", encoding="utf-8", newline="") as handle:
        writer = csv.DictWriter(handle, REGISTER, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(store.applications())
