// Settings as flags, and the other flags of commands that train.

package main

import (
	"os"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/model"
	"cate/internal/train"
)

// addTrainFlags adds --config, a flag for each setting, and the flags that say how a run is carried out.
func addTrainFlags(cmd *cobra.Command, o *train.Options) {
	f := cmd.Flags()
	f.SortFlags = false
	file := f.String("config", "", "a YAML `file` of settings, which override the preset's; flags override both")
	given := addSettingFlags(cmd, func(string) bool { return true })
	f.IntVar(&o.MicroBatch, "micro-batch", 0, "videos on a device at once (default: as many as fit)")
	f.IntVar(&o.CheckpointEvery, "checkpoint-every", 0, "`steps` between checkpoints (default: five minutes' worth)")
	f.IntVar(&o.Keep, "keep", 3, "`checkpoints` to keep")
	f.BoolVar(&o.NoCache, "no-cache", false, "decode at every step, even if the set fits in memory")

	read := sync.OnceValues(func() ([]byte, error) { return os.ReadFile(*file) }) // it may be a pipe
	o.Configure = func(s *config.Settings) error {
		if *file != "" {
			text, err := read()
			if err != nil {
				return err
			}
			if err := s.Apply(*file, text); err != nil {
				return err
			}
		}
		return given.apply(s)
	}
}

// registered gives the values of the settings whose values register themselves.
func registered() map[string][]string {
	encodings := []string{"none", config.Auto}
	for _, e := range augment.Offered() {
		encodings = append(encodings, e.Name)
	}
	return map[string][]string{
		"encode": encodings, "architecture": model.Architectures(),
		"objective": train.Objectives(), "optimiser": append(train.Optimisers(), config.Auto),
	}
}

// addSettingFlags adds a flag for each setting that is wanted.
func addSettingFlags(cmd *cobra.Command, wanted func(name string) bool) givenSettings {
	given, choices := givenSettings{}, registered()
	for field := range new(config.Settings).Fields() {
		if !wanted(field.Name) || !field.HasFlag() {
			continue
		}
		flag := cmd.Flags().VarPF(settingFlag{field, given}, field.Name, "", field.Help)
		if field.IsSwitch() {
			flag.NoOptDefVal = "true"
		}
		if values := choices[field.Name]; values != nil {
			flag.Usage += " [" + strings.Join(values, ", ") + "]"
			complete(cmd, field.Name, values...)
		}
	}
	return given
}

// givenSettings keep the flags' values until there are settings to apply them to.
type givenSettings map[string]string

func (given givenSettings) apply(s *config.Settings) error {
	for field := range s.Fields() {
		if value, ok := given[field.Name]; ok {
			if err := s.Set(field.Name, value); err != nil {
				return err
			}
		}
	}
	return nil
}

// settingFlag is the pflag.Value of one setting.
type settingFlag struct {
	field config.Field
	given givenSettings
}

func (f settingFlag) String() string { return f.given[f.field.Name] }
func (f settingFlag) Type() string   { return f.field.Kind() }

func (f settingFlag) Set(value string) error {
	f.given[f.field.Name] = value
	return new(config.Settings).Set(f.field.Name, value)
}
