package main

/*
#include <stddef.h>
void *rd_kafka_conf(void *client);
void *rd_kafka_conf_get_default_topic_conf(void *conf);
void *rd_kafka_topic_conf_new(void);
char **rd_kafka_conf_dump(void *conf, size_t *count);
char **rd_kafka_topic_conf_dump(void *conf, size_t *count);
*/
import "C"

import (
	"reflect"
	"regexp"
	"unsafe"
)

var (
	secret  = regexp.MustCompile(`password|passphrase|secret|\.pem$|ssl\.key\.|private\.key|sasl\.username|bearer\.config`)
	pointer = regexp.MustCompile(`^(0x[0-9a-f]+|\(nil\))$`)
)

// settingsInForce asks the librdkafka inside a live client, since the binding has no call for it.
func settingsInForce(client any, own map[string]string) map[string]string {
	conf := C.rd_kafka_conf(reflect.ValueOf(client).Elem().FieldByName("handle").FieldByName("rk").UnsafePointer())
	ofTopics := C.rd_kafka_conf_get_default_topic_conf(conf)
	if ofTopics == nil { // until a topic's setting is named
		ofTopics = C.rd_kafka_topic_conf_new()
	}
	var count C.size_t
	add := func(dump **C.char) {
		for pairs := unsafe.Slice(dump, count); len(pairs) > 0; pairs = pairs[2:] {
			name, value := C.GoString(pairs[0]), C.GoString(pairs[1])
			// Of the names that exist at both levels, only the codec is read from the topic's.
			isTaken := own[name] != "" && (name != "compression.codec" || value == "inherit")
			if !isTaken && !secret.MatchString(name) && !pointer.MatchString(value) {
				own[name] = value
			}
		}
	}
	add(C.rd_kafka_conf_dump(conf, &count))
	add(C.rd_kafka_topic_conf_dump(ofTopics, &count))
	return own
}
