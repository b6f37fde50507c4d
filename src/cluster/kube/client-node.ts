// The one class that berth takes from @kubernetes/client-node. Named here, it lets the bundle leave out the generated API.
export { KubeConfig } from '@kubernetes/client-node';
