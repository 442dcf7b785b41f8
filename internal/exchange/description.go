// The JSON files that describe a published network, and the forms that their values take.

package exchange

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"cate/internal/hub"
)

// readDescription gives the text of a JSON file, which an editor or a shell on Windows may have saved.
func readDescription(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.Size() > hub.LargestJSON {
		return nil, fmt.Errorf("%s has %d bytes, and the limit is %d", path, info.Size(), hub.LargestJSON)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	return text, err
}

// decode is json.Unmarshal, with errors that name the file's key and not Go's types.
func decode(text []byte, into any) error {
	err := json.Unmarshal(text, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be the %.40s that it is", cmp.Or(wrong.Field, "the whole"), wrong.Value)
	}
	return err
}

// only refuses a key whose value would make the network compute something other than cate does.
func only[V comparable](key string, got, want V) error {
	if got != want {
		return fmt.Errorf("%s is %v, and only %v is supported", key, got, want)
	}
	return nil
}

// extent is a size in any of its forms: a number, [height, width], or an object.
type extent struct {
	Height   int `json:"height"`
	Width    int `json:"width"`
	Shortest int `json:"shortest_edge"`
	Longest  int `json:"longest_edge"`

	bare bool // it was one number, which some processors take for the shortest edge
}

func square(side int) extent { return extent{Height: side, Width: side, bare: true} }

// UnmarshalJSON replaces e whole, unless the value is null.
func (e *extent) UnmarshalJSON(text []byte) error {
	type object extent
	var side int
	var pair [2]int
	var o object
	switch {
	case string(text) == "null":
	case json.Unmarshal(text, &side) == nil:
		*e = square(side)
	case json.Unmarshal(text, &pair) == nil:
		*e = extent{Height: pair[0], Width: pair[1]}
	case json.Unmarshal(text, &o) == nil:
		*e = extent(o)
	default:
		return fmt.Errorf("%.40s is not a size in pixels", text)
	}
	return nil
}

func (e extent) checkSquare(key string) error {
	if e.Height != e.Width || e.Height < 1 {
		return fmt.Errorf("%s is %d×%d, and only a square of 1 or more is supported", key, e.Height, e.Width)
	}
	return nil
}

// perChannel is three numbers, or one for all channels.
type perChannel []float64

// UnmarshalJSON replaces c whole, unless the value is null.
func (c *perChannel) UnmarshalJSON(text []byte) error {
	var one float64
	var three []float64
	switch {
	case string(text) == "null":
	case json.Unmarshal(text, &one) == nil:
		*c = perChannel{one, one, one}
	case json.Unmarshal(text, &three) == nil && len(three) == 3:
		*c = three
	default:
		return fmt.Errorf("%.40s is not a number for each of three channels", text)
	}
	return nil
}
