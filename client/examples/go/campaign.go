// Campaign finds the temperature and solvent that give the best yield.
// Its arguments are the server's address and a session id.
package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"os"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	sonde "sonde/v1"
)

// measure stands in for your instrument.
func measure(kelvin float64, solvent string) float64 {
	peak := 70.0
	if solvent == "DMF" {
		peak = 90
	}
	return peak - math.Pow((kelvin-360)/10, 2)
}

var spec = &sonde.SessionSpec{
	Parameters: []*sonde.Parameter{
		{Name: "kelvin", Kind: &sonde.Parameter_Continuous_{
			Continuous: &sonde.Parameter_Continuous{Min: proto.Float64(300), Max: proto.Float64(400)}}},
		{Name: "solvent", Kind: &sonde.Parameter_Categorical_{
			Categorical: &sonde.Parameter_Categorical{Labels: []string{"THF", "DMF"}}}},
	},
	Responses: []*sonde.Response{
		{Name: "yield", Goal: &sonde.Response_Goal{
			Kind: &sonde.Response_Goal_Maximize{Maximize: &sonde.Response_Goal_Direction{}}}},
	},
	Budget: proto.Uint64(15),
	Seed:   proto.Uint64(1),
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: campaign ADDRESS SESSION")
	}
	ctx, id := context.Background(), os.Args[2]
	connection := must(grpc.Dial(os.Args[1], grpc.WithInsecure()))
	defer connection.Close()
	client := sonde.NewExperimentDesignServiceClient(connection)
	must(client.CreateSession(ctx, &sonde.CreateSessionRequest{SessionId: id, Spec: spec}))

	// With Resume, a program that was stopped gets its unfinished trial back.
	next := &sonde.SuggestNextRequest{SessionId: id, ClientId: "example", Resume: true}
	for {
		trials := must(client.SuggestNext(ctx, next)).Trials
		if len(trials) == 0 {
			break
		}
		point := trials[0].Point.Fields
		yield := measure(point["kelvin"].GetNumberValue(), point["solvent"].GetStringValue())
		result := &sonde.Result{TrialId: trials[0].TrialId, Values: map[string]float64{"yield": yield}}
		must(client.ReportResult(ctx, &sonde.ReportResultRequest{SessionId: id, Results: []*sonde.Result{result}}))
	}

	best := must(client.GetBest(ctx, &sonde.GetBestRequest{SessionId: id})).Predicted.Point.Fields
	fmt.Printf("Best: %.1f K in %s\n", best["kelvin"].GetNumberValue(), best["solvent"].GetStringValue())
}
