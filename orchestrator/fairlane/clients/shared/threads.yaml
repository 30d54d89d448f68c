# Linux cuts a thread's name to 15 characters. The first pattern that matches a name's start decides.
jvm:
  "C[12] CompilerThre|JVMCI|Sweeper thread": jit
  # The Serial collector has no thread of its own: it runs in the VM thread.
  "GC Thread#|G1 |ParGC|Shenandoah|VM Thread|StringDedup": gc
  "Z(Worker|Driver|Director|Stat|Uncommitter|Unmapper)|X(Worker|Driver|Director|Stat)|RuntimeWorker#": gc
  "VM Periodic|Reference Handl|Finalizer|Signal Dispatch|Service Thread|Monitor Deflati": other
  "Notification Th|Common-Cleaner|Attach Listener|JFR |ArchiveWorker": other
node:
  # V8's JIT shares these with the collector, and is idle once the harness's `compiled_bytes` stands still.
  V8Worker: gc
  "DelayedTask|SignalInspector": other
librdkafka:
  "rdk:broker|rdk:main": network
  "rdk:": other
harness:
  "fl-": other
