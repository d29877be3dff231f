"""One inner join in Spark's local mode. Arguments: CORES OUTPUT_FOLDER COLUMNS LEFT RIGHT."""

import sys

from pyspark.sql import SparkSession


def main(cores: str, output: str, columns: str, *paths: str) -> None:
    spark = (
        SparkSession.builder.master(f"local[{cores}]")
        .config("spark.driver.memory", "4g")
        .config("spark.ui.enabled", "false")
        .config("spark.sql.shuffle.partitions", 4 * int(cores))
        .getOrCreate()
    )
    left, right = (spark.read.csv(path, header=True) for path in paths)
    key = [name for name in left.columns if name in right.columns]
    left.join(right, key).select(columns.split(",")).write.csv(output, header=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
