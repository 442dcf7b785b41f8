package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"cate/internal/disk"
	"cate/internal/encoder"
	"cate/internal/output"
)

func init() { commands = append(commands, predictCommand) }

func predictCommand(a *app) *cobra.Command {
	o := predictOptions{modelAndData: modelAndData{work: a.work()}}
	cmd := &cobra.Command{
		Use:   "predict MODEL DATA",
		Short: "Label new videos with a saved classifier",
		Long: `Give the likeliest labels of each video, and their probabilities, as CSV.
MODEL is a folder of "cate train", or one that "cate eval linear" or "cate eval finetune" saved with -o.`,
		Example: `  cate predict classifier.safetensors new-videos/ -o labels.csv
  cate predict classifier.safetensors recording.mp4 --hop 0.5 --top 1`,
		Args: cobra.ExactArgs(2), Annotations: spreads,
		RunE: func(cmd *cobra.Command, args []string) error { return runPredict(cmd.Context(), a, o, args) },
	}
	o.addFlags(cmd)
	return cmd
}

type predictOptions struct {
	encoder.PredictOptions
	modelAndData
	file string
}

func (o *predictOptions) addFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVarP(&o.file, "output", "o", "", "the .csv `file` (default: standard output)")
	f.Float64Var(&o.Hop, "hop", 0, "label a window every so many `seconds` instead of each whole video")
	f.IntVar(&o.Top, "top", 3, "`labels` for each row; 0 is all")
	addForceFlag(cmd, &o.work.Force)
	o.modelAndData.addFlags(cmd)
}

func runPredict(ctx context.Context, a *app, o predictOptions, args []string) (err error) {
	model, data := args[0], args[1]
	var file disk.Output
	if o.file != "" {
		if file, err = output.PredictionsFile(o.file, data, o.work); err != nil {
			return err
		}
		a.makeWayFor(o.file)
	}
	m, set, err := o.open(ctx, model, data)
	if err != nil {
		return err
	}
	defer m.Close()
	var rows []encoder.Prediction
	skipped, err := m.Predict(ctx, set, o.PredictOptions, func(p encoder.Prediction) error {
		rows = append(rows, p)
		return nil
	})
	if err != nil || !o.work.IsFirst() {
		return err
	}
	text := output.Predictions(rows, o.Hop > 0)
	if o.file != "" {
		if err := file.Write(disk.Bytes([]byte(text))); err != nil {
			return err
		}
		text = fmt.Sprintf("Wrote %d predictions to %s.%s", len(rows), o.file, skippedText(skipped))
	}
	return a.print(map[string]any{"predictions": output.ForJSON(rows), "skipped": skipped}, text)
}
