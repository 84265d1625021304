"""A remote plugin for Basalt that answers every hook from labels. Start it with run.sh;
docs/internals/plugins.md has more.

  on a node      example.com/tenant=T     only pods of namespace T may go there
                 example.com/price=N      cheaper nodes are preferred
  on a PodGroup  example.com/ticket=N     lower numbers go first
                 example.com/approved=no  the job is not admitted
  on a pod       example.com/pinned=yes   the pod is never evicted
                 example.com/price=N      cheaper pods are evicted first
"""

import argparse
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc  # type: ignore[import]
import plugin_pb2 as pb  # type: ignore[import]
import plugin_pb2_grpc  # type: ignore[import]


def number(labels: Mapping[str, str], name: str) -> int:
    """A mistake in one user's label must not fail the call for everybody."""
    text = labels.get(f"example.com/{name}", "")
    return int(text) if text.isdecimal() else 0


class LabelPlugin:
    def RateNodes(self, request: pb.RateNodesRequest, _: grpc.ServicerContext) -> pb.RateNodesResponse:
        response = pb.RateNodesResponse()
        for node in request.nodes:
            if node.labels.get("example.com/tenant", request.pod.namespace) != request.pod.namespace:
                response.ratings.add(node=node.name, refusal="kept for another tenant")
            else:
                response.ratings.add(node=node.name, score=-1000 * number(node.labels, "price"))
        return response

    def RankJobs(self, request: pb.RankJobsRequest, _: grpc.ServicerContext) -> pb.RankJobsResponse:
        response = pb.RankJobsResponse()
        for job in request.jobs:
            response.ranks.add(namespace=job.namespace, name=job.name, rank=number(job.labels, "ticket"))
        return response

    def AdmitJobs(self, request: pb.AdmitJobsRequest, _: grpc.ServicerContext) -> pb.AdmitJobsResponse:
        response = pb.AdmitJobsResponse()
        for job in request.jobs:
            if job.labels.get("example.com/approved") == "no":
                response.decisions.add(namespace=job.namespace, name=job.name, refusal="not approved")
        return response

    def JudgeVictims(self, request: pb.JudgeVictimsRequest, _: grpc.ServicerContext) -> pb.JudgeVictimsResponse:
        response = pb.JudgeVictimsResponse()
        for pod in request.victims:
            veto = "pinned" if pod.labels.get("example.com/pinned") == "yes" else ""
            response.judgements.add(uid=pod.uid, veto=veto, cost=number(pod.labels, "price"))
        return response


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--address", default="127.0.0.1:9191")
    parser.add_argument("--tls", nargs=3, type=Path, metavar=("KEY", "CERT", "CLIENT_CA"), help="PEM files")
    arguments = parser.parse_args()

    server = grpc.server(ThreadPoolExecutor(max_workers=4))
    plugin_pb2_grpc.add_PluginServicer_to_server(LabelPlugin(), server)
    if arguments.tls:
        key, certificate, authority = (path.read_bytes() for path in arguments.tls)
        credentials = grpc.ssl_server_credentials([(key, certificate)], authority, require_client_auth=True)
        server.add_secure_port(arguments.address, credentials)
    else:
        server.add_insecure_port(arguments.address)
    server.start()
    print(f"serving on {arguments.address}", flush=True)
    server.wait_for_termination()


if __name__ == "__main__":
    main()
