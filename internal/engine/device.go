// Package engine chooses a device and runs graphs on it. It is the only package that names a backend: XLA for an
// NVIDIA GPU, and for a CPU GoMLX's Go backend together with fused loops of our own.
package engine

import (
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/gobackend"

	"cate/internal/engine/kernel"
)

// Options choose a device. The zero value picks the best one.
type Options struct {
	Device    string // auto, cpu, cuda or cuda:N
	Precision string // one of Precisions; by default bfloat16 on a GPU and float32 on a CPU
	World     World  // nil for a single process
}

// Int16 is the precision in which a CPU rounds the operands of a frozen network's products to 16-bit integers. All
// else is float32, training included.
const Int16 = "int16"

// Precisions are the choices of Options.Precision.
var Precisions = []string{"float32", "bfloat16", Int16}

var deviceNames = regexp.MustCompile(`^(|auto|cpu|cuda|cuda:\d{1,4})$`)

// Check reports a name that is not known.
func (o Options) Check() error {
	if !deviceNames.MatchString(o.Device) {
		return fmt.Errorf("unknown device %q: choose auto, cpu, cuda or cuda:N", o.Device)
	}
	if o.Precision != "" && !slices.Contains(Precisions, o.Precision) {
		return fmt.Errorf("unknown precision %q: choose float32, bfloat16 or int16", o.Precision)
	}
	return nil
}

// Device is a CPU or one GPU, ready to run functions.
type Device struct {
	Ops
	Name     string // such as "cpu (8 cores)"
	GPU      bool
	Cores    int      // of a CPU
	Memory   int64    // bytes
	Warnings []string // why the device is slower than it could be; callers must show them

	backend   compute.Backend
	workers   int      // for fused loops, or 0
	rounds    bool     // whether those compute products with bound weights in Int16
	mayRound  bool     // no precision was asked for, so a function may choose Int16
	functions sync.Map // from each live *Function to its number, in order of making
	made      atomic.Int64
	profiling atomic.Bool
}

// Open prepares the device. Under auto, a GPU that is present but unusable is an error, because training on the
// CPU instead would take a hundred times as long.
func Open(o Options) (*Device, error) {
	d := &Device{Ops: Ops{World: o.World, DType: dtypes.Float32}}
	if d.World == nil {
		d.World = Alone{}
	}
	if err := o.Check(); err != nil {
		return nil, err
	}
	var err error
	if number, numbered := strings.CutPrefix(o.Device, "cuda:"); numbered {
		index, _ := strconv.Atoi(number)
		err = d.openCUDA(index, o.Precision)
	} else if o.Device == "cuda" || o.Device != "cpu" && len(GPUs()) > 0 {
		err = d.openCUDA(d.World.LocalRank()%max(1, len(GPUs())), o.Precision)
	} else {
		err = d.openCPU(o.Precision)
	}
	if err != nil {
		return nil, err
	}
	return d, nil
}

func (d *Device) openCPU(precision string) (err error) {
	d.Cores = runtime.GOMAXPROCS(0)
	d.Name, d.Memory = fmt.Sprintf("cpu (%d cores)", d.Cores), HostMemory()
	if kernel.Available {
		d.workers, d.rounds, d.mayRound = d.Cores, precision == Int16, precision == ""
	} else if runtime.GOARCH == "amd64" {
		d.warn("this CPU lacks AVX2 or FMA, so it runs many times slower than one that has them")
	}
	if !SIMD {
		d.warn("this program was built without GOEXPERIMENT=simd and runs slower for it: build with `make build`")
	}
	if precision == "bfloat16" {
		d.DType = dtypes.BFloat16
		d.warn("on a CPU, bfloat16 is many times slower than float32")
	}
	// The backend's arena would cost a copy of every output, and is not given back when the backend is closed.
	d.backend, err = gobackend.New("no_probe,ops_sequential,activation_arena=false")
	return err
}

func (d *Device) warn(text string) { d.Warnings = append(d.Warnings, text) }

// Precision is the one of Precisions that the device computes in.
func (d *Device) Precision() string {
	if d.rounds {
		return Int16
	}
	return strings.ToLower(d.DType.String())
}

// Close releases the device, and with it all its functions and arrays.
func (d *Device) Close() {
	for f := range d.functions.Range {
		f.(*Function).Free()
	}
	d.backend.Finalize()
}
