//go:build e2e

package providers_test

import (
	"net/http"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/tools/lab/peer"
)

func TestE2EConformanceOnMoto(t *testing.T) {
	const region = "eu-west-1"
	moto := must(peer.StartMoto(t.Context(), t.TempDir()))(t)
	defer moto.Kill()
	api := ec2.New(ec2.Options{Region: region, BaseEndpoint: &moto.URL, Credentials: credentials.NewStaticCredentialsProvider("key", secret, "")})
	for name, test := range conformance {
		t.Run(name, func(t *testing.T) {
			s := open(t, account.AWS, moto.URL, region, &http.Client{})
			s.machine = func() string {
				instance := must(api.RunInstances(t.Context(), &ec2.RunInstancesInput{
					ImageId: new("ami-12345678"), InstanceType: types.InstanceTypeT3Micro, MinCount: new(int32(1)), MaxCount: new(int32(1)),
				}))(t).Instances[0]
				return "aws:///" + *instance.Placement.AvailabilityZone + "/" + *instance.InstanceId
			}
			test(t, s)
		})
	}
}
