package cate

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/ablate"
	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/encoder"
	"cate/internal/evaluate"
	"cate/internal/exchange"
	"cate/internal/index"
	"cate/internal/learn"
	"cate/internal/prepare"
	"cate/internal/pretrain"
)

// jsonKeys gives the tag of each field that JSON would hold, at any depth, by its path.
func jsonKeys(t reflect.Type, path string, keys map[string]string) map[string]string {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || path == ".Parts" { // whose type is that of the whole
		return keys
	}
	for _, f := range reflect.VisibleFields(t) {
		if tag := f.Tag.Get("json"); f.IsExported() && !f.Anonymous && tag != "-" {
			keys[path+"."+f.Name] = tag
			jsonKeys(f.Type, path+"."+f.Name, keys)
		}
	}
	return keys
}

// The command prints the internal types, so this also keeps the API's JSON the same as the command's.
func TestPublicTypesHaveTheFieldsOfTheirTwins(t *testing.T) {
	for _, twins := range [][2]any{
		{Settings{}, config.Settings{}},
		{Summary{}, dataset.Summary{}},
		{Prepared{}, prepare.Counts{}},
		{Trained{}, pretrain.Result{}},
		{TrainedClassifier{}, learn.Result{}},
		{Prediction{}, encoder.Prediction{}},
		{Evaluation{}, evaluate.Result{}},
		{Ablation{}, ablate.Table{}},
		{Indexed{}, index.Counts{}},
		{Hit{}, index.Moment{}},
		{Imported{}, exchange.ImportResult{}},
		{Exported{}, exchange.ExportResult{}},
	} {
		public, internal := reflect.TypeOf(twins[0]), reflect.TypeOf(twins[1])
		require.Equal(t, jsonKeys(internal, "", map[string]string{}), jsonKeys(public, "", map[string]string{}), public)
	}
}

func TestSettingsAreCopiedWhole(t *testing.T) {
	want := config.Fast()
	s := settingsOf(want)
	require.Equal(t, want.YAML(), s.YAML())
	s.Blocks[0], s.Dropout["crop"] = 9, 0.5
	require.Equal(t, config.Fast(), want, "nothing is shared")

	require.NoError(t, s.Set("head", "MLP"))
	require.ErrorContains(t, s.Set("batch", "many"), "whole number")
	require.Equal(t, []any{"mlp", want.Batch, 9}, []any{s.Kind, s.Batch, s.Blocks[0]})
}
