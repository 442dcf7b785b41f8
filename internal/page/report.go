// This file is what callers fill in.

// Package page turns results into one HTML file that needs no network and runs no script.
// Every part is optional: what is absent is left off the page.
package page

// Report describes one run, or several side by side.
type Report struct {
	Title   string
	Summary string   // a sentence or two under the title, such as which videos were scored
	Notes   []string // what a reader should know of how the page was made
	Runs    []Run    // classes' gains and losses are measured from the first run that has AveragePrecision
	Tables  []Table
}

// Run is one trained model and what was measured of it.
type Run struct {
	Name     string
	Settings []Field
	Results  []Result

	Curves     map[Measure][]Point // each in order of step, and of any length
	ChanceLoss float64             // the loss of guessing, 2·ln(2N−1); 0 draws no line

	Classes          []string
	Confusion        [][]int   // counts by [true class][predicted class]
	AveragePrecision []float64 // percent, by class; classes that Confusion shows to have no example are ignored

	TSNE       []Dot // a few classes, the same in every run
	Retrievals []Search
	Pairs      []Pair
}

// Field is a named piece of text.
type Field struct{ Name, Value string }

// Result is a percentage where higher is better. Results of one name share a row across runs.
type Result struct {
	Name     string
	Percent  float64
	Spread   float64     // over repeats; 0 is not shown
	Interval *[2]float64 // of 95% confidence; optional
}

// Table is any further table. Its first column names the rows.
type Table struct {
	Title, Caption string
	Header         []string
	Rows           [][]string
}

// Measure names a training curve.
type Measure int

// The curves, in the order of the page.
const (
	Loss              Measure = iota
	MatchingAccuracy          // percent
	MutualInformation         // nats
	Spread                    // of the normalised projections; 0 is collapse
	OnlineProbe               // percent
	ClipsPerSecond
	InputWait // percent of the time
)

// Point is a measure's value at one step.
type Point struct {
	Step  int
	Value float64
}

// Dot is one video's place in a t-SNE picture.
type Dot struct {
	X, Y  float64
	Class string
}

// Clip is a moving picture. Large or long clips are scaled down and thinned. One with no frames shows as a blank.
type Clip struct {
	Width, Height int
	FPS           float64
	Frames        [][]byte // each [Height, Width, 3], RGB
}

// Pair is two views of one video.
type Pair struct {
	First, Second Clip
	Tau           []Field // how the second differs from the first, such as {"time", "+12 frames"}
}

// Search is a query and its hits, best first.
type Search struct {
	Query Moment
	Hits  []Hit
}

// Moment is a stretch of a video.
type Moment struct {
	File       string
	Class      string  // where query and hit both have one, the hit is marked right or wrong
	Start, End float64 // seconds; not shown if End is 0
	Clip       Clip
}

// Hit is a moment that a search found.
type Hit struct {
	Moment
	Score float64 // cosine similarity
}
