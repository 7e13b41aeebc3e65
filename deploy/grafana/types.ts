// A dashboard's JSON in Grafana's own types, for tests/deploy/test_dashboards.py.

import type * as Grafana from "@grafana/schema";
import type * as Stat from "@grafana/schema/dist/types/raw/composable/stat/panelcfg/x/StatPanelCfg_types.gen.d.ts";
import type * as Timeline from "@grafana/schema/dist/types/raw/composable/statetimeline/panelcfg/x/StateTimelinePanelCfg_types.gen.d.ts";
import type * as Table from "@grafana/schema/dist/types/raw/composable/table/panelcfg/x/TablePanelCfg_types.gen.d.ts";
import type * as Series from "@grafana/schema/dist/types/raw/composable/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen.d.ts";

// JSON has plain strings where the schema has enums.
type Json<T> = T extends string ? `${T}` : T extends object ? { [K in keyof T]: Json<T[K]> } : T;

// The schema leaves a panel's options open, since they depend on its type.
type Panel<Type, Options, Custom> = Omit<Grafana.Panel, "type" | "options" | "fieldConfig"> & {
  type: Type;
  options: Options;
  fieldConfig: Omit<Grafana.FieldConfigSource, "defaults"> & {
    defaults: Omit<Grafana.FieldConfig, "custom"> & { custom?: Partial<Custom> };
  };
};

type Dashboard = Omit<Grafana.Dashboard, "panels" | "annotations"> & {
  panels: (
    | Grafana.RowPanel
    | Panel<"stat", Stat.Options, never>
    | Panel<"state-timeline", Timeline.Options, Timeline.FieldConfig>
    | Panel<"table", Table.Options, Table.FieldConfig>
    | Panel<"timeseries", Series.Options, Series.FieldConfig>
  )[];
  // The two further keys are those of the Prometheus data source, which the package lacks.
  annotations: { list?: (Grafana.AnnotationQuery & { expr: string; titleFormat: string })[] };
};

declare function check(dashboard: Json<Dashboard>): void;
