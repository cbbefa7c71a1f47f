"""Stands for a test bench: copies each row of a plan for binary32 to bfloat16, and adds its result."""

import csv
import sys

plan = csv.DictReader(sys.stdin)
print("x,bits,y")
for row in plan:
    x, bits = int(row["x"], 16), int(row["bits"], 16)
    y = x >> 16 | 0x40 if x & 0x7FFFFFFF > 0x7F800000 else (x + bits) >> 16
    print(f"{row['x']},{row['bits']},{y:#06x}")
