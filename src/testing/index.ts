// The entry point `longhaul/testing`. Everything exported here is published API, and must stay.
export { type FakeClock, fakeClock } from './fake-clock.js';
export type { ModelRules } from './models.js';
export { type Bill, type ProviderOptions, type SimulatedProvider, startProvider } from './provider.js';
export type { Script, ScriptedReply } from './script.js';
export { type ScriptedModel, type ScriptedModelOptions, scriptedModel } from './scripted-model.js';
export type { SeenMessage, SeenRequest, SeenResult } from './seen.js';
