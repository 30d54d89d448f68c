"""Invented kernel files, for hosts that a test cannot have."""


def write_files(root, files):
    for name, text in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")
    return root


def smt_host(cores, nodes=1):
    """Numbered as Linux numbers x86: every core's first thread, then every core's second."""
    files = {}
    for cpu in range(2 * cores):
        siblings = f"{cpu % cores},{cpu % cores + cores}"
        files[f"sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list"] = siblings
    each = cores // nodes
    for node in range(nodes):
        low, high = node * each, (node + 1) * each - 1
        files[f"sys/devices/system/node/node{node}/cpulist"] = f"{low}-{high},{low + cores}-{high + cores}"
    return files
