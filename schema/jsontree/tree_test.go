package jsontree

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"
)

func FuzzATreeMeansWhatEncodingJSONReads(f *testing.F) {
	f.Add([]byte(`{"b":[1e400,null,"<\ud800\n"],"a":{},"a":90071992547409931}`))
	f.Add([]byte(`{"a":1} 2`))
	f.Fuzz(func(t *testing.T, data []byte) {
		read := func(data []byte) (value any) {
			decoder := json.NewDecoder(bytes.NewReader(data))
			decoder.UseNumber()
			if err := decoder.Decode(&value); err != nil {
				t.Fatalf("%s: %v", data, err)
			}
			return value
		}
		if tree, err := Parse(data); (err == nil) != json.Valid(data) || err == nil && !reflect.DeepEqual(read(tree.JSON()), read(data)) {
			t.Errorf("%s became %s, %v", data, tree.JSON(), err)
		}
	})
}

func TestAMapKeepsKeysThatAreNumbers(t *testing.T) {
	if got := string(From(map[int]string{100: "a", -1: "b"}).JSON()); got != `{"-1":"b","100":"a"}` {
		t.Errorf("got %s", got)
	}
}
