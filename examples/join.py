import json
import subprocess

import pyarrow.parquet

command = ["mtjoin", "orders.csv", "customers.csv", "--on", "customer=id", "--where", "quantity>10"]
command += ["--types", "quantity=int", "-o", "joined.parquet", "--report", "-"]
report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
joined = pyarrow.parquet.read_table("joined.parquet")
print(report["rows_out"], sum(joined["quantity"].to_pylist()))
