// The model that cate starts from when none is named.

package hub

// Default is DINOv2-small, under the Apache 2.0 licence, at one commit.
const Default = "hf://facebook/dinov2-small@ed25f3a31f01632728cabb09d1542f84ab7b0056"

// pins has the SHA-256 of every file of a model, so that no endpoint or cache can put another in its place.
var pins = map[string]map[string]digest{
	Default: {
		ConfigFile:        "1809f83e3bdb1609a501a610ad4a742f4fd8ae44d72ca4aa0df52d1f2ac8628d",
		PreprocessingFile: "14e780d86fa1861f8751f868d7f45425b5feb55c38ca26f152ca5097ab30f828",
		safetensorsFile:   "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
	},
}
