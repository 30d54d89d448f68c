package harness

import (
	"encoding"
	"errors"
	"reflect"
	"strconv"
	"time"
)

// SetField parses a setting into a field of a library's configuration.
func SetField(field reflect.Value, text string) (err error) {
	if !field.IsValid() {
		return errors.New("this version of the library has no such setting")
	}
	switch target := field.Addr().Interface().(type) {
	case *time.Duration:
		*target, err = ParseDuration(text)
	case encoding.TextUnmarshaler:
		err = target.UnmarshalText([]byte(text))
	case *bool:
		*target, err = strconv.ParseBool(text)
	case *string:
		*target = text
	default:
		var number int64
		number, err = strconv.ParseInt(text, 10, field.Type().Bits())
		field.SetInt(number)
	}
	return err
}
