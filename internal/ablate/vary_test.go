package ablate

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/config"
	"cate/internal/disk"
)

// own resolves the study of some --vary flags, and gives the rows' names, and their settings by name.
func own(t *testing.T, flags ...string) (names []string, settings map[string]config.Settings) {
	t.Helper()
	var all []Variation
	for _, flag := range flags {
		v, err := ParseVariation(flag)
		require.NoError(t, err)
		all = append(all, v)
	}
	study, err := ownStudy(all)
	require.NoError(t, err)
	variants, err := study.Variants(config.Request{Default: config.Small()})
	require.NoError(t, err)
	settings = map[string]config.Settings{}
	for _, v := range variants {
		names, settings[v.Name] = append(names, v.Name), v.Settings
	}
	return names, settings
}

func TestEverySettingButTheSeedCanBeVaried(t *testing.T) {
	fast := config.Fast()
	fast.Dropout = config.Rates{"time": 0.2}
	for field := range fast.Fields() {
		if field.Name == "seed" {
			continue
		}
		name := field.Name + "=" + joined(field.String())
		names, settings := own(t, name)
		require.Equal(t, []string{"untrained", name}, names)
		got, err := new(settings[name]).Field(field.Name)
		require.NoError(t, err)
		require.Equal(t, field.String(), got.String())
	}
}

func TestPlusStandsForACommaInListsAlone(t *testing.T) {
	_, s := own(t, "encode=none,crop+time", "dropout=crop=0.1+time=0.2", "Crop_Area=.50+1", "lr=1e+1")
	row := s["encode=crop+time,dropout=crop=0.1+time=0.2,crop-area=0.5+1,lr=10"]
	require.Equal(t, []string{"crop", "time"}, row.Encode)
	require.Equal(t, config.Rates{"crop": 0.1, "time": 0.2}, row.Dropout)
	require.Equal(t, []float64{0.5, 1}, row.CropArea)
	_, s = own(t, "head=transformer+mlp")
	require.Equal(t, config.TransformerMLP, s["head=transformer+mlp"].Kind)
}

func TestAGridHasAControlForEachEncoder(t *testing.T) {
	names, s := own(t, "steps=5,500", "width=4,8")
	require.Equal(t, []string{
		"untrained,width=4", "untrained,width=8",
		"steps=5,width=4", "steps=5,width=8", "steps=500,width=4", "steps=500,width=8",
	}, names)
	want := config.Small()
	want.Width, want.Steps, want.LR, want.Dropout = 8, 60, 0, config.Rates{}
	require.Equal(t, want, s["untrained,width=8"])

	names, s = own(t, "lr=1,2", "size=16", "epochs=3")
	require.Equal(t, []string{"untrained", "lr=1,size=16,epochs=3", "lr=2,size=16,epochs=3"}, names)
	control := s["untrained"]
	require.Equal(t, []any{16, 60, 0, 0.}, []any{control.Size, control.Steps, control.Epochs, control.LR})
}

func TestTheOrderOfVariationsDoesNotChangeARun(t *testing.T) {
	_, s := own(t, "norm-group=2", "batch=4")
	require.Equal(t, 2, s["norm-group=2,batch=4"].NormGroup)
}

func TestAHugeGridIsRefused(t *testing.T) {
	var all []Variation
	for _, setting := range []string{"frames", "stride", "layers", "out"} {
		all = append(all, Variation{setting, strings.Fields("1 2 3 4 5 6")})
	}
	_, err := ownStudy(all)
	require.ErrorContains(t, err, "at most 1000")
}

func TestNamesAreSafeAndDistinct(t *testing.T) {
	require.Equal(t, "encode=crop+time,lr=1e-05", safeName("encode=crop+time,lr=1e-05"))
	long, seen := strings.Repeat("x", 300), map[string]bool{}
	for _, name := range []string{"a=../b", "a=.._b", "a=.. b", long + "1", long + "2"} {
		link := fmt.Sprintf("%s-seed%d", safeName(name), uint64(1)<<63)
		require.Equal(t, filepath.Base(link), link)
		require.LessOrEqual(t, len(link), disk.MaxName)
		seen[link] = true
	}
	require.Len(t, seen, 5)
}
