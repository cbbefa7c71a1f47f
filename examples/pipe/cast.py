# sraudit audit 'exec:python3 cast.py' --from binary32 --to bfloat16 --random bits:16
import sys


def to_bfloat16(x: int, bits: int) -> int:
    is_nan = x & 0x7FFFFFFF > 0x7F800000
    return x >> 16 | 0x40 if is_nan else (x + bits) >> 16


print("sraudit text", flush=True)
for header in sys.stdin:
    rows = [next(sys.stdin).split() for _ in range(int(header, 16))]
    results = [f"{to_bfloat16(int(x, 16), int(bits, 16)):x}\n" for x, bits in rows]
    print("".join(results) + "end", flush=True)
