"""Prints a worker's metrics as Prometheus's own parser reads them. Usage: scrape.py ADDRESS"""

import sys
from http.client import HTTPConnection

from prometheus_client.parser import text_string_to_metric_families

connection = HTTPConnection(sys.argv[1], timeout=60)
connection.request("GET", "/metrics")
for family in text_string_to_metric_families(connection.getresponse().read().decode()):
    for sample in family.samples:
        print(family.type, sample.name, *sample.labels.values(), f"{sample.value:g}")
