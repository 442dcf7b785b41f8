// The studies, with the figures that the paper prints.

package ablate

// Study is some variants of one recipe, and how they are scored.
type Study struct {
	Name    string
	About   string
	Tasks   []string // of cate eval
	Rows    []Row
	Figures []Figures

	Varied      []string // the settings that a user's own study varies; nil in the others
	BeyondPaper bool     // so it is scored on whole frames, not on the paper's central crop
}

// Row is one variant.
type Row struct {
	Name   string
	Set    string  // the settings that it changes, as in config.yaml
	Length float64 // if not 0, the run is this many times as long, and is named for its length

	// In a user's own study:
	Values    map[string]string // the values that name the row, by setting, as flags give them
	Implied   map[string]string // the values that a control has of the other varied settings
	Untrained bool              // it is a control, which keeps its random weights
}

// Figures are one of the paper's results for each row. Sets go by the names of their layouts.
type Figures struct {
	Pretrain, Eval, Target, Task string
	Top1, Top5                   []float64
}

// The variants that several studies share. Tables 2 and A2, and the left of Table 1, use the rows with dropout.
const (
	noEncoding  = "{encode: none}"
	cropDropout = "{encode: crop, dropout: crop=0.1}"
	arrowOnly   = "{encode: arrow, dropout: none}"
	timeOnly    = "{encode: time, dropout: none}"
	timeDropout = "{encode: time, dropout: time=0.1}"
)

var linear = []string{"linear"}

// Studies are in the order of the paper.
var Studies = []Study{{
	Name: "heads", About: "Projection heads (Table 1, left)", Tasks: linear,
	Rows: []Row{
		{Name: "mlp-no-shift", Set: "{head: mlp, time-shift: false, encode: none}"},
		{Name: "linear", Set: "{head: linear, time-shift: true, encode: none}"},
		{Name: "mlp", Set: "{head: mlp, time-shift: true, encode: none}"},
		{Name: "transformer", Set: "{head: transformer, time-shift: true, encode: none}"},
		{Name: "transformer+mlp", Set: "{head: transformer+mlp, time-shift: true, encode: none}"},
		{Name: "transformer-time", Set: "{head: transformer, time-shift: true, encode: time, dropout: time=0.1}"},
	},
	Figures: []Figures{{
		Pretrain: "ssv1", Eval: "ssv1", Task: "linear",
		Top1: []float64{17.1, 20.9, 26.4, 26.5, 24.6, 31.2}, Top5: []float64{40.9, 45.9, 55.2, 55.9, 53.2, 61.4},
	}},
}, {
	Name: "parameterisation", About: "What is encoded, with and without dropout (Table 1, right)", Tasks: linear,
	Rows: []Row{
		{Name: "none", Set: noEncoding},
		{Name: "crop", Set: "{encode: crop, dropout: none}"},
		{Name: "crop-dropout", Set: cropDropout},
		{Name: "arrow", Set: arrowOnly},
		{Name: "time", Set: timeOnly},
		{Name: "time-dropout", Set: timeDropout},
	},
	Figures: []Figures{{
		Pretrain: "ssv1", Eval: "ssv1", Task: "linear",
		Top1: []float64{26.5, 27.2, 28.1, 28.1, 31.3, 31.2}, Top5: []float64{55.9, 56.7, 58.0, 57.9, 62.4, 61.4},
	}},
}, {
	Name: "composition", About: "Crop and time, apart and together (Tables 2 and A4)", Tasks: linear,
	Rows: []Row{
		{Name: "none", Set: noEncoding},
		{Name: "crop", Set: cropDropout},
		{Name: "time", Set: timeDropout},
		{Name: "crop+time", Set: "{encode: [crop, time], dropout: {crop: 0.1, time: 0.1}}"},
	},
	Figures: []Figures{
		{
			Pretrain: "ssv1", Eval: "ssv1", Task: "linear",
			Top1: []float64{26.5, 28.1, 31.2, 32.2},
			Top5: []float64{55.9, 58.0, 61.4, 62.4},
		},
		{
			Pretrain: "ssv2", Eval: "ssv2", Task: "linear",
			Top1: []float64{40.0, 40.1, 42.3, 43.5},
			Top5: []float64{72.4, 72.4, 74.5, 75.3},
		},
	},
}, {
	Name: "time-shift", About: "Whether the features keep the time shift (Table 4)", Tasks: []string{"time-shift"},
	Rows:    []Row{{Name: "none", Set: noEncoding}, {Name: "arrow", Set: arrowOnly}, {Name: "time", Set: timeOnly}},
	Figures: []Figures{{Pretrain: "ssv1", Eval: "ssv1", Task: "time-shift", Top1: []float64{5.7, 65.7, 99.9}}},
}, {
	Name: "layers", About: "Layers in the transformer head (Table A2)", Tasks: linear,
	Rows: []Row{
		{Name: "1-layer", Set: "{layers: 1, encode: time, dropout: time=0.1}"},
		{Name: "2-layers", Set: "{layers: 2, encode: time, dropout: time=0.1}"},
		{Name: "4-layers", Set: "{layers: 4, encode: time, dropout: time=0.1}"},
		{Name: "8-layers", Set: "{layers: 8, encode: time, dropout: time=0.1}"},
	},
	Figures: []Figures{
		{
			Pretrain: "ssv1", Eval: "ssv1", Task: "linear",
			Top1: []float64{26.9, 30.0, 31.2, 31.3},
			Top5: []float64{56.2, 60.3, 61.4, 62.4},
		},
	},
}, {
	Name: "epochs", About: "Length of pretraining (Table A3)", Tasks: linear,
	Rows: []Row{{Length: 200.0 / 500}, {Length: 1}, {Length: 800.0 / 500}},
	Figures: []Figures{
		{Pretrain: "ssv1", Eval: "ssv1", Task: "linear", Top1: []float64{29.8, 32.2, 33.1}},
		{Pretrain: "kinetics", Eval: "ucf101", Task: "linear", Top1: []float64{71.4, 84.3, 83.6}},
		{Pretrain: "kinetics", Eval: "hmdb51", Task: "linear", Top1: []float64{43.6, 53.6, 53.0}},
	},
}, {
	Name: "early", About: "All frames against the first frame alone (Table A5)", Tasks: []string{"linear", "early"},
	Rows: []Row{{Name: "none", Set: noEncoding}, {Name: "time", Set: timeOnly}},
	Figures: []Figures{
		{Pretrain: "kinetics", Eval: "ucf101", Task: "linear", Top1: []float64{83.01, 84.32}},
		{Pretrain: "kinetics", Eval: "ucf101", Task: "early", Top1: []float64{73.67, 75.50}},
		{Pretrain: "kinetics", Eval: "hmdb51", Task: "linear", Top1: []float64{52.77, 53.57}},
		{Pretrain: "kinetics", Eval: "hmdb51", Task: "early", Top1: []float64{38.69, 40.13}},
		// These are from the appendix's prose.
		{Pretrain: "kinetics", Eval: "kinetics", Task: "linear", Top1: []float64{55.3, 57.0}},
	},
}, {
	Name: "images", About: "Encoding the crop of still images (Table A9)", Tasks: linear,
	Rows: []Row{{Name: "none", Set: noEncoding}, {Name: "crop", Set: cropDropout}},
	Figures: []Figures{
		{Pretrain: "clevr", Eval: "clevr", Target: "count", Task: "linear", Top1: []float64{65.3, 68.8}},
		{Pretrain: "clevr", Eval: "clevr", Target: "distance", Task: "linear", Top1: []float64{64.3, 66.9}},
		{Pretrain: "dsprites", Eval: "dsprites", Task: "linear", Top1: []float64{28.1, 38.8}},
	},
}, {
	Name: "encoding", About: "Encoding time, on and off (not in the paper)", Tasks: []string{"linear", "time-shift"},
	Rows: []Row{{Name: "none", Set: noEncoding}, {Name: "time", Set: timeOnly}}, BeyondPaper: true,
}}
