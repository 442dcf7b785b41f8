// Groups of flags that several commands share.

package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/encoder"
	"cate/internal/engine"
	"cate/internal/work"
)

func addDeviceFlags(cmd *cobra.Command, w *work.Options) {
	f := cmd.Flags()
	f.StringVar(&w.Device, "device", "auto", "auto, cpu, cuda or cuda:N")
	f.StringVar(&w.Precision, "precision", "",
		"float32, bfloat16, or int16 for frozen models on a CPU (default: bfloat16 on a GPU, float32 on a CPU)")
	f.IntVar(&w.Workers, "workers", 0, "videos decoded at once (default: one for each core)")
	cmd.PreRunE = func(*cobra.Command, []string) error { return w.Check() } // before any data is scanned
	complete(cmd, "device", "auto", "cpu", "cuda")
	complete(cmd, "precision", engine.Precisions...)
}

func addDataFlags(cmd *cobra.Command, o *dataset.Options) {
	f := cmd.Flags()
	f.IntVar(&o.Split, "split", 0, "an official split of UCF101 or HMDB51: 1, 2 or 3")
	f.StringVar(&o.Target, "target", "", "one of a set's labels, such as CLEVR's count or distance")
	f.IntVar(&o.Shots, "shots", 0, "labelled videos for each class: 5 or 10 for Something-Else")
}

// modelAndData are the options of a command that runs MODEL on every video of DATA.
type modelAndData struct {
	data dataset.Options
	work work.Options
}

func (o *modelAndData) addFlags(cmd *cobra.Command) {
	addDataFlags(cmd, &o.data)
	addDeviceFlags(cmd, &o.work)
}

// open opens both. The caller closes the model.
func (o modelAndData) open(ctx context.Context, model, data string) (*encoder.Model, *dataset.Set, error) {
	m, err := encoder.Open(ctx, model, o.work)
	if err != nil {
		return nil, nil, err
	}
	set, err := dataset.LoadUnsplit(ctx, data, o.data, o.work)
	if err != nil {
		m.Close()
		return nil, nil, err
	}
	return m, set, nil
}

func addPresetFlag(cmd *cobra.Command, preset *string, absent string) {
	help := "settings to start from: " + strings.Join(config.Presets, ", ") + " (default: " + absent + ")"
	cmd.Flags().StringVar(preset, "preset", "", help)
	complete(cmd, "preset", config.Presets...)
}

// addOutputFlag adds a required -o.
func addOutputFlag(cmd *cobra.Command, path *string, help string) {
	cmd.Flags().StringVarP(path, "output", "o", "", help)
	_ = cmd.MarkFlagRequired("output") // fails only for an unknown flag
}

func complete(cmd *cobra.Command, flag string, values ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}
