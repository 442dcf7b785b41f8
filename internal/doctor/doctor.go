// Package doctor finds out which devices and libraries work on this machine.
package doctor

import (
	"cmp"
	"fmt"
	"runtime"
	"strings"

	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/engine"
	"cate/internal/engine/mpi"
	"cate/internal/video"
)

// Finding is what was found of one thing, and how to mend it if need be.
type Finding struct {
	Name  string `json:"name"`
	Found string `json:"found"`
	Fix   string `json:"fix,omitempty"`
}

// Examine gives a finding for the program itself, which has the given version, and for each thing that it uses.
func Examine(version string) []Finding {
	return []Finding{
		{Name: "cate", Found: fmt.Sprintf("%s, built with %s", version, runtime.Version())},
		{Name: "ffmpeg", Found: video.Version()},
		tryDevice("cpu"),
		findGPU(),
		findMPI(),
	}
}

// tryDevice opens a device and has it compute something.
func tryDevice(name string) Finding {
	d, err := engine.Open(engine.Options{Device: name})
	if err != nil {
		return Finding{name, "unusable", err.Error()}
	}
	defer d.Close()
	test := d.Jit("a test", func(_ *graph.Graph, in engine.Nodes) engine.Nodes {
		// On a GPU, these need cuBLAS and libdevice.
		return engine.Nodes{"y": graph.Exp(engine.MatMul(in["x"], in["x"]))}
	})
	x, err := d.Upload([]float32{1, 2, 3, 4}, 2, 2)
	if err == nil {
		_, err = test.Call(engine.Arrays{"x": x})
	}
	if err != nil {
		return Finding{name, d.Name + ", unusable", err.Error()}
	}
	found := fmt.Sprintf("%s, %d GiB, %s", d.Name, d.Memory>>30, d.Precision())
	return Finding{name, found, strings.Join(d.Warnings, "; ")}
}

func findGPU() Finding {
	gpus := engine.GPUs()
	if len(gpus) == 0 {
		fix := "if there is one, install its driver so that nvidia-smi works, then run `" + engine.InstallCommand + "`"
		return Finding{"cuda", "no NVIDIA GPU", fix}
	}
	f := tryDevice("cuda")
	f.Found += fmt.Sprintf("; GPUs: %d; plugin: %s", len(gpus), cmp.Or(engine.CUDAPlugin(), "none"))
	return f
}

func findMPI() Finding {
	if library := mpi.Library(); library != "" {
		return Finding{Name: "mpi", Found: library}
	}
	const fix = "for several GPUs or hosts: `apt-get install openmpi-bin`"
	return Finding{"mpi", "none, and none is needed for one process", fix}
}
