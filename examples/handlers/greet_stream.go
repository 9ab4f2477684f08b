// A stream: handler in Go. Build it with `go build greet_stream.go`.
package main

import (
	"encoding/json"
	"os"
)

type object = map[string]any

func main() {
	jobs, answers := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for jobs.More() {
		var job struct {
			ID        string
			Variables struct{ Name string }
		}
		if err := jobs.Decode(&job); err != nil {
			answers.Encode(object{"id": job.ID, "failure": object{"message": err.Error(), "retry": false}})
		} else if job.Variables.Name == "" {
			answers.Encode(object{"id": job.ID, "bpmnError": object{"code": "NO_NAME", "message": "a guest needs a name"}})
		} else {
			answers.Encode(object{"id": job.ID, "variables": object{"greeting": "Hello, " + job.Variables.Name}})
		}
	}
}
