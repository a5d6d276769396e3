"""Models to try things on, and to copy from."""

from forehedge.adp.examples.energy import capacity_planning, hydro_thermal, storage
from forehedge.adp.examples.haulage import fleet, national_fleet, nomadic_trucker
from forehedge.adp.examples.stock import air_conditioners, blood, inventory, spare_parts
from forehedge.adp.examples.weather import weather

__all__ = [
    "air_conditioners",
    "blood",
    "capacity_planning",
    "fleet",
    "hydro_thermal",
    "inventory",
    "national_fleet",
    "nomadic_trucker",
    "spare_parts",
    "storage",
    "weather",
]
