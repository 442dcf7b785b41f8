// Package mirror copies between the public API's types and their internal twins, which have fields of the same names.
// A Go conversion does that only where no field is itself such a twin.
package mirror

import (
	"fmt"
	"reflect"
)

// As gives a T with each exported field taken from the field of that name in from, which must have one. It goes
// through pointers, slices and embedded structs, and shares whatever needs no copying.
func As[T any](from any) (to T) {
	set(reflect.ValueOf(&to).Elem(), reflect.ValueOf(from))
	return to
}

func set(to, from reflect.Value) {
	switch {
	case from.Kind() == to.Kind() && from.CanConvert(to.Type()):
		to.Set(from.Convert(to.Type()))
	case to.Kind() == reflect.Struct:
		setFields(to, from)
	case from.IsNil():
	case to.Kind() == reflect.Pointer:
		to.Set(reflect.New(to.Type().Elem()))
		set(to.Elem(), from.Elem())
	default:
		to.Set(reflect.MakeSlice(to.Type(), from.Len(), from.Len()))
		for i := range from.Len() {
			set(to.Index(i), from.Index(i))
		}
	}
}

func setFields(to, from reflect.Value) {
	for _, field := range reflect.VisibleFields(to.Type()) {
		if field.Anonymous || !field.IsExported() {
			continue
		}
		twin := from.FieldByName(field.Name)
		if !twin.IsValid() {
			panic(fmt.Sprintf("mirror: %s lacks the field %s of %s", from.Type(), field.Name, to.Type()))
		}
		set(to.FieldByIndex(field.Index), twin)
	}
}
