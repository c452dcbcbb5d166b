"""The benchmarks: a file each, with its reader, its metrics and its published figures. `registry` lists them."""
