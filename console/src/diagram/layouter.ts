// A worker: laying a tangled model out takes seconds.
import { layoutProcess } from "bpmn-auto-layout";

self.onmessage = ({ data }: MessageEvent<string>) =>
  layoutProcess(data).then(
    ({ xml }) => postMessage({ xml }),
    (error: Error) => postMessage({ fault: error.message }),
  );
