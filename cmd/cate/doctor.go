package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"cate/internal/doctor"
	"cate/internal/engine"
)

func init() { commands = append(commands, doctorCommand) }

func doctorCommand(a *app) *cobra.Command {
	o := doctorOptions{}
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Show which devices and libraries were found, and how to get a missing one",
		Example: `  cate doctor
  ` + engine.InstallCommand,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return runDoctor(a, o) },
	}
	o.addFlags(cmd)
	return cmd
}

type doctorOptions struct {
	installCUDA bool
}

func (o *doctorOptions) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.installCUDA, "install-cuda", false,
		"download XLA's CUDA plugin and NVIDIA's libraries (some GB) into ~/.local/lib")
}

func runDoctor(a *app, o doctorOptions) error {
	if o.installCUDA {
		if err := engine.InstallCUDAPlugin(); err != nil {
			return err
		}
	}
	findings := doctor.Examine(version)
	var text strings.Builder
	for _, f := range findings {
		fmt.Fprintf(&text, "%-8s%s\n", f.Name, f.Found)
		if f.Fix != "" {
			fmt.Fprintf(&text, "%-8s→ %s\n", "", f.Fix)
		}
	}
	return a.print(map[string]any{"findings": findings}, text.String())
}
