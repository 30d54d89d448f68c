# `fairlane schema library` prints this file's JSON Schema, and docs/reference/fields.md explains each key.
name: mine
default_version: 2.16.2 # of the client library; build.sh gets it as $FAIRLANE_VERSION
toolchain: python # or java, rust, c, go, node
build: [sh, "{source}/build.sh"]
run: ["{build}/venv/bin/python", -I, "{source}/harness.py"]
threads: librdkafka
tuning: librdkafka # what `fairlane tune` may try

# A study names settings as Java does. This shared map translates them for any library on librdkafka.
settings: librdkafka
# Another library needs a map of its own. A study that names a setting with no rule skips the library.
# settings:
#   bootstrap: brokers
#   produce:
#     rules:
#       acks: {to: required_acks, values: {all: -1}}
#       linger.ms: {to: linger_ms, whole: true}
