// The config.json of timm, which names a network and says how images are prepared.

package exchange

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cate/internal/config"
	"cate/internal/model"
)

// The names that work. Some others have the same tensors, and compute something else.
var (
	timmResNet = regexp.MustCompile(`^resnet\d+$`)
	timmViT    = regexp.MustCompile(`^vit_(tiny|small|base|large|huge)_patch(\d\d?)_(\d{3}|dinov2|reg4_dinov2)$`)
)

// timmArguments are the model_args that change a ViT, and that cate can follow.
type timmArguments struct {
	Width int    `json:"embed_dim"`
	Depth int    `json:"depth"`
	Heads int    `json:"num_heads"`
	Image extent `json:"img_size"`
}

var timmSizes = map[string]timmArguments{
	"tiny": {Width: 192, Depth: 12, Heads: 3}, "small": {Width: 384, Depth: 12, Heads: 6},
	"base": {Width: 768, Depth: 12, Heads: 12}, "large": {Width: 1024, Depth: 24, Heads: 16},
	"huge": {Width: 1280, Depth: 32, Heads: 16},
}

type timmInput struct {
	Size   [3]int     `json:"input_size"`
	Share  float64    `json:"crop_pct"`
	Mode   string     `json:"crop_mode"`
	Filter string     `json:"interpolation"`
	Mean   perChannel `json:"mean"`
	Std    perChannel `json:"std"`
}

func parseTimm(text []byte) (p published, err error) {
	var c struct {
		Name      string          `json:"architecture"`
		Pool      string          `json:"global_pool"`
		Arguments json.RawMessage `json:"model_args"`
		Input     json.RawMessage `json:"pretrained_cfg"`
	}
	c.Arguments, c.Input = []byte("{}"), bytes.Clone(text) // older files have the input's keys at the top
	if err := decode(text, &c); err != nil {
		return p, err
	}
	vit := timmViT.FindStringSubmatch(c.Name)
	if vit == nil && !timmResNet.MatchString(c.Name) {
		return p, fmt.Errorf("timm's %s is not supported", c.Name)
	}
	p.input, err = parseTimmInput(c.Input)
	if err != nil {
		return p, err
	}
	if vit == nil {
		return p, cmp.Or(only("global_pool", cmp.Or(c.Pool, "avg"), "avg"), checkTimmArguments(c.Arguments, "layers"))
	}
	a := timmSizes[vit[1]]
	a.Image = square(p.input.size)
	err = cmp.Or(only("global_pool", cmp.Or(c.Pool, "token"), "token"), a.take(c.Arguments))
	if err != nil {
		return p, err
	}
	patch, _ := strconv.Atoi(vit[2])
	p.transformer = a.transformer(patch, vit[3])
	return p, nil
}

// checkTimmArguments refuses all model_args but the known ones, and those that change only training or the classifier.
func checkTimmArguments(text []byte, known ...string) error {
	var given map[string]any
	if err := decode(text, &given); err != nil {
		return fmt.Errorf("model_args: %w", err)
	}
	harmless := []string{"num_classes", "drop_rate", "drop_path_rate", "drop_block_rate"}
	for _, name := range slices.Concat(known, harmless) {
		delete(given, name)
	}
	if len(given) > 0 {
		return fmt.Errorf("the model_args %q are not supported", slices.Sorted(maps.Keys(given)))
	}
	return nil
}

// take reads model_args.
func (a *timmArguments) take(text []byte) error {
	if err := checkTimmArguments(text, "embed_dim", "depth", "num_heads", "img_size"); err != nil {
		return err
	}
	if err := decode(text, a); err != nil {
		return fmt.Errorf("model_args: %w", err)
	}
	return a.Image.checkSquare("img_size")
}

func (a *timmArguments) transformer(patch int, variant string) *transformer {
	t := &transformer{
		source: "timm", architecture: model.ViT, width: a.Width, depth: a.Depth, frames: 1,
		scaled: strings.HasSuffix(variant, "dinov2"),
		details: config.Details{
			"patch": float64(patch), "grid": float64(a.Image.Height / max(patch, 1)),
			"heads": float64(a.Heads), "mlp": 4, "epsilon": 1e-6, "antialias": 1,
		},
	}
	if variant == "reg4_dinov2" {
		t.details["registers"], t.placelessClass = 4, true
	}
	return t
}

func parseTimmInput(text []byte) (input, error) {
	c := timmInput{
		Size: [3]int{3, 224, 224}, Share: 0.875, Mode: "center", Filter: "bicubic",
		Mean: perChannel{0.485, 0.456, 0.406}, Std: perChannel{0.229, 0.224, 0.225},
	}
	if err := decode(text, &c); err != nil {
		return input{}, err
	}
	err := cmp.Or(only("input_size's number of channels", c.Size[0], 3),
		extent{Height: c.Size[1], Width: c.Size[2]}.checkSquare("input_size"))
	if err != nil {
		return input{}, err
	}
	if c.Mode != "center" && c.Mode != "squash" {
		return input{}, fmt.Errorf("crop_mode is %s, and only center and squash are supported", c.Mode)
	}
	if c.Filter != "bicubic" && c.Filter != "bilinear" {
		return input{}, fmt.Errorf("interpolation is %s, and only bicubic and bilinear are supported", c.Filter)
	}
	resized, err := sideBeforeCrop(c.Size[1], c.Share)
	if err != nil {
		return input{}, err
	}
	in, err := cropOf(c.Size[1], resized, c.Mode == "squash")
	in.mean, in.std, in.resample = c.Mean, c.Std, config.Resample("timm-"+c.Filter)
	return in, err
}
