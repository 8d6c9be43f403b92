package rest

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/bridge/internal/gateway/web"
	"github.com/meshbridge/meshbridge/hmp"
)

type object = map[string]any

// NewOpenAPIHandler serves the OpenAPI 3.1 document, which is made from the catalogue on first use.
func NewOpenAPIHandler(version string) http.Handler {
	document := sync.OnceValues(func() ([]byte, error) { return json.Marshal(describeAPI(version)) })
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if encoded, err := document(); err != nil {
			web.WriteProblem(w, err)
		} else {
			web.WriteJSON(w, http.StatusOK, encoded)
		}
	})
}

func describeAPI(version string) object {
	paths, schemas := otherPaths(), object{"Problem": problemSchema}
	for name, operation := range web.Catalogue() {
		schemas[name+"_input"], schemas[name+"_result"] = operation.InputSchema(), operation.OutputSchema()
		described := describeOperation(name, operation.Toolset, operation)
		described["requestBody"] = jsonBody(schemaRef(name + "_input"))
		paths["/v1/"+name] = object{"post": described}
	}
	for _, resource := range resources {
		item := object{}
		for verb, m := range resource.methods {
			item[strings.ToLower(verb)] = m.describe(verb, resource.path)
		}
		paths[resource.path] = item
	}
	return object{
		"openapi": "3.1.0",
		"info": object{
			"title": "meshbridge", "version": version, "license": object{"name": "MIT", "identifier": "MIT"},
			"description": "Every operation is POST /v1/OPERATION. The resource routes stand for some of them.",
		},
		"servers":  []object{{"url": "/"}},
		"security": []object{{"bearer": []string{}}},
		"paths":    paths,
		"components": object{
			"schemas": schemas,
			"securitySchemes": object{"bearer": object{
				"type": "http", "scheme": "bearer", "description": `From "meshbridge token create", or a JWT of the configured issuer.`,
			}},
			"responses": object{"Problem": object{"description": "An error.", "content": content("application/problem+json", schemaRef("Problem"))}},
			"parameters": object{"IdempotencyKey": object{
				"name": "Idempotency-Key", "in": "header", "schema": text,
				"description": "For at least a day, the same request with this key returns its first result and stores nothing more.",
			}},
		},
	}
}

var (
	text          = object{"type": "string"}
	problemSchema = object{
		"type": "object", "required": []string{"title", "status", "detail", "kind"},
		"properties": object{
			"title": text, "status": object{"type": "integer"}, "detail": text,
			"kind":  object{"type": "string", "description": "Such as invalid, not_found, forbidden, needs_person, conflict or rate_limited."},
			"field": object{"type": "string", "description": "The argument at fault."},
		},
	}
)

func schemaRef(name string) object { return object{"$ref": "#/components/schemas/" + name} }

func content(mediaType string, schema any) object { return object{mediaType: object{"schema": schema}} }

func jsonBody(schema any) object { return object{"content": content("application/json", schema)} }

func responses(description, mediaType string, schema any) object {
	return object{
		"200":     object{"description": description, "content": content(mediaType, schema)},
		"default": object{"$ref": "#/components/responses/Problem"},
	}
}

func describeOperation(id, tag string, operation hmp.Operation) object {
	parameters := []object{}
	if !operation.ReadOnly {
		parameters = append(parameters, object{"$ref": "#/components/parameters/IdempotencyKey"})
	}
	description := operation.Description + " Needs the " + operation.Role.String() + " role."
	if operation.NeedsPerson {
		description += " It also needs a person, for whom no token stands."
	}
	return object{
		"operationId": id, "summary": operation.Title, "description": description, "tags": []string{tag}, "parameters": parameters,
		"responses": responses("The result.", "application/json", schemaRef(operation.Name+"_result")),
	}
}

func (m method) describe(verb, path string) object {
	operation := web.Catalogue()[m.operation]
	described := describeOperation(m.name, strings.Split(path, "/")[2], operation)
	parameters, answers := described["parameters"].([]object), described["responses"].(object)
	omitted := slices.Collect(maps.Keys(m.fixed("")))
	if m.id != "" {
		parameters = append(parameters, object{"name": "id", "in": "path", "required": true, "schema": text})
	}
	if hasBody(verb) {
		described["requestBody"] = jsonBody(m.bodySchema(operation, omitted))
	} else if m.sets == nil { // cancelling has no use for an edit's other arguments
		parameters = append(parameters, queryParameters(operation, omitted)...)
	}
	if m.creates {
		created := maps.Clone(answers["200"].(object))
		created["description"], created["headers"] = "It is new.", object{"Location": object{"schema": text}}
		answers["201"] = created
	}
	if gjson.GetBytes(operation.InputSchema(), "properties.cursor").Exists() {
		answers["200"].(object)["headers"] = object{"Link": object{"description": `The next page, as rel="next".`, "schema": text}}
	}
	described["parameters"] = parameters
	return described
}

func (m method) bodySchema(operation hmp.Operation, omitted []string) object {
	input := gjson.ParseBytes(operation.InputSchema())
	properties, required := object{}, []string{}
	for name, schema := range input.Get("properties").ForEach {
		if slices.Contains(omitted, name.Str) {
			continue
		}
		// What find fills in need not be given.
		if properties[name.Str] = json.RawMessage(schema.Raw); m.find == nil && isRequired(input, name.Str) {
			required = append(required, name.Str)
		}
	}
	return object{"type": "object", "properties": properties, "required": required}
}

func queryParameters(operation hmp.Operation, omitted []string) (parameters []object) {
	input := gjson.ParseBytes(operation.InputSchema())
	for name, schema := range input.Get("properties").ForEach {
		if !slices.Contains(omitted, name.Str) {
			parameters = append(parameters, object{"name": name.Str, "in": "query", "required": isRequired(input, name.Str), "schema": json.RawMessage(schema.Raw)})
		}
	}
	return parameters
}

func isRequired(schema gjson.Result, name string) bool {
	return slices.ContainsFunc(schema.Get("required").Array(), func(required gjson.Result) bool { return required.Str == name })
}

// otherPaths are the routes that stand for no single call.
func otherPaths() object {
	anyObject, node := object{"type": "object"}, []string{"node"}
	return object{
		"/v1/events": object{"get": object{
			"operationId": "followEvents", "summary": "Follow the events", "tags": []string{"events"},
			"description": "Server-sent events, or a WebSocket if the request asks for one. Without a cursor it starts now.",
			"parameters": append(queryParameters(web.Catalogue()["events_read"], []string{"limit", "wait_seconds", "max_bytes"}),
				object{"name": "Last-Event-ID", "in": "header", "schema": text, "description": "A cursor, which outranks the query's."}),
			"responses": responses("Each message's data is an event of events_read.", "text/event-stream", text),
		}},
		"/graphql": object{"post": object{
			"operationId": "queryGraph", "summary": "Read the graph with GraphQL", "tags": []string{"graphql"},
			"requestBody": jsonBody(object{
				"type": "object", "required": []string{"query"},
				"properties": object{"query": text, "operationName": text, "variables": anyObject},
			}),
			"responses": responses("GraphQL's data and errors.", "application/json", anyObject),
		}},
		"/healthz": object{"get": object{
			"operationId": "checkHealth", "summary": "Check that the store can write", "tags": node, "security": []object{},
			"responses": responses("It can.", "application/json", object{"type": "object", "properties": object{"status": text, "version": text}}),
		}},
		"/metrics": object{"get": object{
			"operationId": "scrapeMetrics", "summary": "Read the Prometheus metrics", "tags": node,
			"responses": responses("The metrics.", "text/plain", text),
		}},
	}
}
