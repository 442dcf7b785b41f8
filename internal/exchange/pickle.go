// What a pickle's names mean here. gopickle builds plain containers, this file builds tensors, and everything else
// that a pickle names or calls does nothing.
//
// The functions here assert the types that PyTorch writes. On any other they panic, and readTorch recovers.

package exchange

import (
	"strings"

	"github.com/nlpodyssey/gopickle/pickle"
	"github.com/nlpodyssey/gopickle/types"
)

// ownModule holds the classes that replace gopickle's.
const ownModule = "cate"

// unpickle reads one pickle. persistent gives the objects that are stored outside it.
func (t *torchFile) unpickle(s *stream, persistent func(id any) any) (any, error) {
	pickled, err := t.nextPickle(s)
	if err != nil {
		return nil, err
	}
	u := pickle.NewUnpickler(pickled)
	u.FindClass = func(module, name string) (any, error) { return t.findClass(module, name), nil }
	u.PersistentLoad = func(id any) (any, error) { return persistent(id), nil }
	return u.Load()
}

// storageFor notes a storage that a pickle refers to.
func (t *torchFile) storageFor(id any) any {
	fields := items(id) // "storage", its class, its key, its device, its length, and before zip the part that is meant
	if fields[0] != "storage" {
		return inert{}
	}
	key := fields[2].(string)
	if t.storages[key] == nil {
		t.storages[key] = newStorage(fields[1].(inert).name)
	}
	w := window{storage: t.storages[key]}
	if len(fields) > 5 && fields[5] != nil {
		w.offset = items(fields[5])[1].(int) // between the part's key and its length
	}
	return w
}

// unsupported are PyTorch's functions for tensors whose values are not read, and what those tensors are.
var unsupported = map[string]string{
	"_rebuild_sparse_tensor":            "sparse",
	"_rebuild_sparse_csr_tensor":        "sparse",
	"_rebuild_qtensor":                  "quantised",
	"_rebuild_nested_tensor":            "nested",
	"_rebuild_meta_tensor_no_storage":   "on the meta device, and has no values",
	"_rebuild_wrapper_subclass":         "of a class that wraps other tensors, such as DTensor",
	"_rebuild_xla_tensor":               "a NumPy array from a TPU or the like",
	"_rebuild_device_tensor_from_numpy": "a NumPy array from a TPU or the like",
}

func (t *torchFile) findClass(module, name string) any {
	if module == ownModule {
		return function(t.orderedDict)
	}
	if module != "torch" && !strings.HasPrefix(module, "torch.") {
		return inert{name}
	}
	switch name {
	case "_rebuild_tensor", "_rebuild_tensor_v2":
		return function(func(args []any) any { return rebuildTensor(args) })
	case "_rebuild_tensor_v3": // for types that have no class of storage, such as 8-bit floats
		return function(func(args []any) any { return &view{unsupported: "of the type " + args[6].(inert).name} })
	case "_rebuild_parameter", "_rebuild_parameter_with_state", "_rebuild_device_tensor_from_cpu_tensor", "Size":
		return function(func(args []any) any { return args[0] })
	case "_rebuild_from_type", "_rebuild_from_type_v2":
		return subclassed{}
	case "Parameter", "Variable", "FloatTensor", "DoubleTensor", "HalfTensor", "LongTensor":
		return function(newTensor)
	}
	if kind := unsupported[name]; kind != "" {
		return function(func([]any) any { return &view{unsupported: kind} })
	}
	if strings.HasPrefix(name, "_rebuild_") {
		return function(func([]any) any { return &view{unsupported: "made by " + module + "." + name} })
	}
	return inert{name}
}

// rebuildTensor takes a storage, an offset, a shape and strides; then, if there are that many, two arguments about
// gradients and a dict of flags.
func rebuildTensor(args []any) *view {
	v := &view{window: args[0].(window), dims: axes(args[2]), strides: axes(args[3])}
	v.offset += args[1].(int)
	v.negated = len(args) > 6 && entries(args[6])["neg"] == true
	return v
}

// newTensor is the class of a tensor or a parameter in PyTorch before 1.0, which gave it its values as an argument,
// or afterwards as its state.
func newTensor(args []any) any {
	if len(args) > 0 {
		if data, ok := args[0].(*view); ok {
			return data
		}
	}
	return &view{}
}

// PySetState takes the states that Tensor.__setstate__ does.
func (v *view) PySetState(state any) error {
	switch fields := items(state); len(fields) {
	case 4:
		*v = *rebuildTensor(fields)
	case 5: // a tensor, and four fields about gradients
		*v = *fields[0].(*view)
	}
	return nil
}

// orderedDict takes nothing, or a list of keys and values.
func (t *torchFile) orderedDict(args []any) any {
	dict := types.NewOrderedDict()
	if len(args) == 0 {
		return dict
	}
	pairs := items(args[0])
	if t.spend(objectBytes*float64(len(pairs))) != nil { // a pickle may use one list again and again
		panic(errTooManyObjects)
	}
	for _, pair := range pairs {
		dict.Set(items(pair)[0], items(pair)[1])
	}
	return dict
}

type function func(args []any) any

func (f function) Call(args ...any) (any, error)  { return f(args), nil }
func (f function) PyNew(args ...any) (any, error) { return f(args), nil }

// subclassed takes a function, a subclass of Tensor and the function's arguments. It is no function itself, so a
// pickle cannot make it call itself without end.
type subclassed struct{}

func (subclassed) Call(args ...any) (any, error) { return args[0].(function)(items(args[2])), nil }

// inert stands for every other class, function and object, and ignores all that a pickle asks of it.
type inert struct{ name string }

func (i inert) Call(...any) (any, error)  { return i, nil }
func (i inert) PyNew(...any) (any, error) { return i, nil }
func (inert) PySetState(any) error        { return nil }
func (inert) Set(_, _ any)                {}
func (inert) Append(any)                  {}
func (inert) Add(any)                     {}

// items returns what a Python tuple or list holds, and nothing for any other value.
func items(sequence any) []any {
	switch sequence := sequence.(type) {
	case *types.Tuple:
		return *sequence
	case *types.List:
		return *sequence
	}
	return nil
}

// axes returns a shape or strides.
func axes(sequence any) (values []int) {
	const most = 64
	if len(items(sequence)) > most {
		panic("a tensor has too many axes")
	}
	for _, v := range items(sequence) {
		values = append(values, v.(int))
	}
	return values
}

// entries returns what a Python dict holds under strings, and nothing for any other value.
func entries(dict any) map[string]any {
	found := map[string]any{}
	add := func(key, value any) {
		if name, ok := key.(string); ok {
			found[name] = value
		}
	}
	switch dict := dict.(type) {
	case *types.Dict:
		for _, e := range *dict {
			add(e.Key, e.Value)
		}
	case *types.OrderedDict:
		for _, e := range dict.Map {
			add(e.Key, e.Value)
		}
	}
	return found
}
