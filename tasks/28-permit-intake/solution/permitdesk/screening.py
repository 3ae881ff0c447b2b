"""The completeness checklist."""

from . import county
from .model import Application

SITE_WORK = ("building", "solar", "demolition")


class Checklist:
    def __init__(self, applications: list[Application]) -> None:
        self.parcels = county.current_parcels(application.parcel for application in applications)
        self.licenses = county.licenses()
        self.codes = county.get("/v1/codes")

    def contractor(self, application: Application) -> set[str]:
        if not application.license:
            needed = application.type in ("demolition", "solar") or application.value > 50_000
            return {"CONTRACTOR_REQUIRED"} if needed else set()
        if not (record := self.licenses.get(application.license)):
            return {"LICENSE_UNKNOWN"}
        found, filed = set(), str(application.filed)
        actions = sorted((entry["date"], entry["action"]) for entry in record["history"] if entry["date"] <= filed)
        if not actions or actions[-1][1] not in ("issued", "reinstated") or record["expires"] < filed:
            found.add("LICENSE_INACTIVE")
        if not any(application.type in self.codes["classes"][name] for name in record["classes"]):
            found.add("LICENSE_CLASS")
        return found

    def findings(self, application: Application) -> list[str]:
        found, kind = self.contractor(application), application.type
        parcel = self.parcels.get(application.parcel)
        if not parcel:
            found.add("PARCEL_UNKNOWN")
        overlays = {self.codes["overlays"][code] for code in parcel["overlays"]} if parcel else set()
        needed = {
            "SITE_PLAN": kind in SITE_WORK,
            "DRAWINGS": kind == "building",
            "ONE_LINE": kind == "solar" or (kind == "electrical" and application.value > 5000),
            "ASBESTOS": kind == "demolition",
            "ELEVATION": kind == "building" and "special flood hazard area" in overlays,
            "HISTORIC": kind in ("building", "demolition") and "designated historic district" in overlays,
            "AFFIDAVIT": not application.license and "CONTRACTOR_REQUIRED" not in found,
        }
        return sorted(found | {f"DOC_{name}" for name in needed if needed[name] and name not in application.documents})
