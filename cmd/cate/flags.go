// Groups of flags that several commands share. Each adds its flags and returns where their values will be.

package main

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cate"
	"cate/internal/config"
)

// options are those of a command that needs no device.
func (a *app) options() cate.Options {
	return cate.Options{World: a.world, Notify: a.notify, Progress: a.progress}
}

func (a *app) deviceFlags(cmd *cobra.Command) *cate.Options {
	o, f := new(a.options()), cmd.Flags()
	f.StringVar(&o.Device, "device", "auto", "auto, cpu, cuda or cuda:N")
	f.StringVar(&o.Precision, "precision", "", "float32 or bfloat16 (default: bfloat16 on a GPU, float32 on a CPU)")
	f.IntVar(&o.Workers, "workers", 0, "videos decoded at once (default: one for each core)")
	complete(cmd, "device", "auto", "cpu", "cuda")
	complete(cmd, "precision", "float32", "bfloat16")
	return o
}

func dataFlags(cmd *cobra.Command) *cate.DataOptions {
	o, f := &cate.DataOptions{}, cmd.Flags()
	f.IntVar(&o.Split, "split", 0, "an official split of UCF101 or HMDB51: 1, 2 or 3")
	f.StringVar(&o.Target, "target", "", "one of a set's labels, such as CLEVR's count or distance")
	f.IntVar(&o.Shots, "shots", 0, "labelled videos for each class: 5 or 10 for Something-Else")
	return o
}

// withModel opens MODEL and DATA, the first two arguments, and closes the model after use.
func withModel(ctx context.Context, args []string, d cate.DataOptions, o cate.Options, use func(*cate.Model, *cate.Data) error) error {
	model, err := cate.Open(args[0], o)
	if err != nil {
		return err
	}
	defer model.Close()
	data, err := cate.OpenData(ctx, args[1], d, o)
	if err != nil {
		return err
	}
	return use(model, data)
}

func presetFlag(cmd *cobra.Command, preset *string, absent string) {
	cmd.Flags().StringVar(preset, "preset", "", "settings to start from: "+strings.Join(config.Presets, ", ")+" (default: "+absent+")")
	complete(cmd, "preset", config.Presets...)
}

// trainFlags adds --config, a flag for each setting, and the flags that say how a run is carried out.
func trainFlags(cmd *cobra.Command) *cate.TrainOptions {
	o, f := &cate.TrainOptions{}, cmd.Flags()
	file := f.String("config", "", "a YAML `file` of settings, which override the preset's; flags override both")
	given := map[string]string{}
	for field := range new(cate.Settings).Fields() {
		flag := f.VarPF(settingFlag{field, given}, field.Name, "", field.Help)
		if field.IsSwitch() {
			flag.NoOptDefVal = "true"
		}
	}
	f.IntVar(&o.MicroBatch, "micro-batch", 0, "videos on a device at once (default: as many as fit)")
	f.IntVar(&o.CheckpointEvery, "checkpoint-every", 0, "`steps` between checkpoints (default: five minutes' worth)")
	f.IntVar(&o.Keep, "keep", 3, "`checkpoints` to keep")
	f.BoolVar(&o.NoCache, "no-cache", false, "decode at every step, even if the set fits in memory")
	f.SortFlags = false
	complete(cmd, "encode", "none", "auto", "time", "arrow", "crop", "crop,time", "speed", "reverse", "flip", "colour")

	o.Configure = func(s *cate.Settings) error {
		if *file != "" {
			text, err := os.ReadFile(*file)
			if err != nil {
				return err
			}
			if err := s.Apply(*file, text); err != nil {
				return err
			}
		}
		for field := range s.Fields() {
			if value, ok := given[field.Name]; ok {
				_ = s.Set(field.Name, value) // settingFlag has checked it
			}
		}
		return nil
	}
	return o
}

// settingFlag keeps a setting's value until there are settings to apply it to.
type settingFlag struct {
	field config.Field
	given map[string]string
}

var _ pflag.Value = settingFlag{}

func (f settingFlag) String() string { return f.given[f.field.Name] }
func (f settingFlag) Type() string   { return f.field.Kind() }

func (f settingFlag) Set(value string) error {
	f.given[f.field.Name] = value
	return new(cate.Settings).Set(f.field.Name, value)
}

// outputFlag adds a required -o.
func outputFlag(cmd *cobra.Command, help string) *string {
	path := cmd.Flags().StringP("output", "o", "", help)
	_ = cmd.MarkFlagRequired("output") // fails only for an unknown flag
	return path
}

func complete(cmd *cobra.Command, flag string, values ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}
