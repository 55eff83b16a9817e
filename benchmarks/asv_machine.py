"""An asv plugin that describes a new machine without a prompt, and without its host name."""

import re

from asv.machine import Machine, MachineCollection
from asv.util import UserError


def setup() -> None:
    facts = Machine.get_defaults()
    cpu = re.sub(r"\W+", "-", facts["cpu"] or facts["arch"]).strip("-").lower()
    name = Machine.hardcoded_machine_name = f"{cpu}-{facts['num_cpu']}-cores"
    try:
        MachineCollection.load(name)
    except UserError:
        MachineCollection.save(name, facts | {"machine": name, "os": facts["os"].split()[0]})
