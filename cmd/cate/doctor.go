package main

import (
	"cmp"
	"fmt"
	"runtime"
	"strings"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/spf13/cobra"

	"cate/internal/engine"
	"cate/internal/engine/mpi"
	"cate/internal/video"
)

func init() { commands = append(commands, doctorCommand) }

// finding is one line of the doctor's report.
type finding struct {
	Name  string `json:"name"`
	Found string `json:"found"`
	Fix   string `json:"fix,omitempty"`
}

func doctorCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Show which devices and libraries were found, and how to get a missing one",
		Example: `  cate doctor
  ` + engine.InstallCommand,
		Args: cobra.NoArgs,
	}
	install := cmd.Flags().Bool("install-cuda", false, "download XLA's CUDA plugin and NVIDIA's libraries (some GB) into ~/.local/lib")

	cmd.RunE = func(*cobra.Command, []string) error {
		if *install {
			if err := engine.InstallCUDAPlugin(); err != nil {
				return err
			}
		}
		findings := []finding{
			{Name: "cate", Found: fmt.Sprintf("%s, built with %s", version, runtime.Version())},
			{Name: "ffmpeg", Found: video.Version()},
			tryDevice("cpu"), findGPU(), findMPI(),
		}
		var text strings.Builder
		for _, f := range findings {
			fmt.Fprintf(&text, "%-8s%s\n", f.Name, f.Found)
			if f.Fix != "" {
				fmt.Fprintf(&text, "%-8s→ %s\n", "", f.Fix)
			}
		}
		return a.print(map[string]any{"findings": findings}, text.String())
	}
	return cmd
}

// tryDevice opens a device and has it compute something.
func tryDevice(name string) finding {
	d, err := engine.Open(engine.Options{Device: name})
	if err != nil {
		return finding{name, "unusable", err.Error()}
	}
	defer d.Close()
	x, err := d.Upload([]float32{1, 2, 3, 4}, 2, 2)
	if err == nil {
		_, err = d.Jit("a test", func(_ *graph.Graph, in engine.Nodes) engine.Nodes {
			return engine.Nodes{"y": graph.Exp(engine.MatMul(in["x"], in["x"]))} // on a GPU, these need cuBLAS and libdevice
		}).Call(engine.Arrays{"x": x})
	}
	if err != nil {
		return finding{name, d.Name + ", unusable", err.Error()}
	}
	return finding{name, fmt.Sprintf("%s, %d GiB, %s", d.Name, d.Memory>>30, d.Precision()), strings.Join(d.Warnings, "; ")}
}

func findGPU() finding {
	gpus := engine.GPUs()
	if len(gpus) == 0 {
		return finding{"cuda", "no NVIDIA GPU", "if there is one, install its driver so that nvidia-smi works, then run `" + engine.InstallCommand + "`"}
	}
	f := tryDevice("cuda")
	f.Found += fmt.Sprintf("; GPUs: %d; plugin: %s", len(gpus), cmp.Or(engine.CUDAPlugin(), "none"))
	return f
}

func findMPI() finding {
	if library := mpi.Library(); library != "" {
		return finding{Name: "mpi", Found: library}
	}
	return finding{"mpi", "none, and none is needed for one process", "for several GPUs or hosts: `apt-get install openmpi-bin`"}
}
