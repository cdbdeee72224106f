# frozen_string_literal: true

# Snapshots that outlive their model. ext/tenure/info.c fills them in by position.
module Tenure
  Info = Struct.new(:name, :path, :engine, :engine_version, :signatures, :metadata, :delegates,
                    :threads, :stateful, :isolated, :packed_files, :prepared, :unprepared)
  # A run may replace one of the weights by naming it among its inputs.
  Signature = Struct.new(:key, :inputs, :outputs, :weights)
  # A free dimension is -1, and the shape is nil where the rank is unknown.
  Spec = Struct.new(:name, :tensor_name, :type, :kind, :dtype, :optional, :shape, :dim_names,
                    :item, :quantization)
  Quantization = Struct.new(:scales, :zero_points, :dimension)
  # What is shared is mapped from files, and is not in the total or the budget.
  Memory = Struct.new(:total, :weights, :scratch, :tensors, :resident, :limit, :shared)
  # Sheds are trims and suspends for the budget. Runs wait for a turn, for room, or for a resume.
  Stats = Struct.new(:runs, :failures, :resumes, :sheds, :reloads, :running_seconds,
                     :waiting_seconds)
  # In bytes. The basis is :counted, :estimated or :measured.
  Figure = Struct.new(:now, :peak, :basis)
  Engine = Struct.new(:name, :version, :library, :delegates)
  Event = Struct.new(:kind, :model_id, :message, :level, :bytes) do
    # The model, or nil for a log and for one that is gone.
    def model = model_id && Native.find(model_id)
  end
end
