#include "Job.hpp"

#include <NitroModules/Dispatcher.hpp>
#include <unordered_map>

namespace tenure {

using margelo::nitro::Dispatcher;

// Those in flight. Only the runtime's own thread touches them.
struct Jobs {
  std::weak_ptr<Dispatcher> dispatcher;
  std::unordered_map<uint64_t, std::shared_ptr<Job>> waiting;
  uint64_t last = 0;
};

namespace {

// The way back from the core's thread.
struct Ticket {
  std::weak_ptr<Dispatcher> dispatcher;
  std::weak_ptr<Jobs> jobs;
  uint64_t number;
  bool loads;
  Outcome outcome;
};

const std::shared_ptr<Jobs> &jobsOf(jsi::Runtime &runtime) {
  std::shared_ptr<Jobs> &jobs = Realm::of(runtime).jobs;
  if (!jobs) {
    jobs = std::make_shared<Jobs>(Jobs{Dispatcher::getRuntimeGlobalDispatcher(runtime), {}});
  }
  return jobs;
}

jsi::Function makeFunction(jsi::Runtime &runtime, jsi::HostFunctionType body) {
  return jsi::Function::createFromHostFunction(
      runtime, jsi::PropNameID::forAscii(runtime, "tenure"), 0, std::move(body));
}

}  // namespace

Job::Job(const Call &call, uint64_t number)
    : runtime(call.runtime), self(call.runtime, call.self), number_(number) {}

Job::~Job() { tn_token_cancel(token_.get()); }

jsi::Value Job::promise(const Call &call, const std::function<void(Job &)> &start) {
  jsi::Runtime &runtime = call.runtime;
  Jobs &jobs = *jobsOf(runtime);
  auto job = std::make_shared<Job>(call, ++jobs.last);
  auto executor = [weak = std::weak_ptr(job)](jsi::Runtime &runtime, const jsi::Value &self,
                                              const jsi::Value *arguments, size_t count) {
    Call given{runtime, self, arguments, count};
    if (auto job = weak.lock()) {
      job->resolve_ = jsi::Value(runtime, given[0]);
      job->reject_ = jsi::Value(runtime, given[1]);
    }
    return jsi::Value();
  };
  jsi::Value promise = runtime.global()
                           .getPropertyAsFunction(runtime, "Promise")
                           .callAsConstructor(runtime, makeFunction(runtime, executor));
  try {
    start(*job);
    jobs.waiting.emplace(job->number_, job);
  } catch (...) {
    job->settle([]() -> jsi::Value { throw; });
  }
  return promise;
}

tn_token Job::cancellable(const jsi::Value &signal) {
  tn_token token;
  check(runtime, tn_token_create, &token);
  token_ = OwnedToken(token);
  if (!signal.isUndefined()) {
    checkSignal(runtime, signal);
    listener_ = makeFunction(runtime, [token](auto &&...) {
      tn_token_cancel(token);
      return jsi::Value();
    });
    signal_ = jsi::Value(runtime, signal);
    tellSignal("addEventListener");
  }
  return token;
}

void Job::tellSignal(const char *method) {
  if (signal_.isObject()) {
    jsi::Object signal = signal_.getObject(runtime);
    signal.getPropertyAsFunction(runtime, method).callWithThis(runtime, signal, "abort", listener_);
  }
}

void Job::submit(const Submit &submit, Finish finish, bool loads) {
  const std::shared_ptr<Jobs> &jobs = jobsOf(runtime);
  auto ticket = std::make_unique<Ticket>(Ticket{jobs->dispatcher, jobs, number_, loads, {}});
  finish_ = std::move(finish);
  check(runtime, submit, complete, ticket.get());
  ticket.release();  // NOLINT(bugprone-unused-return-value): `complete` has it
}

void Job::complete(void *context, const tn_result *result) {
  std::shared_ptr<Ticket> ticket(static_cast<Ticket *>(context));
  Outcome &outcome = ticket->outcome;
  outcome.status = result->status;
  outcome.message = result->message;
  outcome.model = OwnedModel(ticket->loads ? result->model : tn_model{});
  for (size_t i = 0; i < result->output_count; i++) {
    outcome.outputs.emplace_back(result->outputs[i].value);
  }
  std::shared_ptr<Dispatcher> dispatcher = ticket->dispatcher.lock();
  if (!dispatcher) {
    return;
  }
  dispatcher->runAsync([ticket = std::move(ticket)] {
    std::shared_ptr<Jobs> jobs = ticket->jobs.lock();
    if (!jobs) {
      return;
    }
    std::shared_ptr<Job> job = std::move(jobs->waiting.extract(ticket->number).mapped());
    job->settle([&] {
      Outcome outcome = std::move(ticket->outcome);
      if (outcome.status == TN_CANCELLED && job->signal_.isObject()) {
        throwIfAborted(job->runtime, job->signal_.getObject(job->runtime));
      }
      if (outcome.status != TN_OK) {
        fail(job->runtime, outcome.status, outcome.message);
      }
      return job->finish_(outcome);
    });
  });
}

void Job::settle(const std::function<jsi::Value()> &result) {
  bool failed = true;
  jsi::Value value;
  try {
    tellSignal("removeEventListener");
    value = result();
    failed = false;
  } catch (const jsi::JSError &error) {
    value = jsi::Value(runtime, error.value());
  } catch (const std::exception &error) {
    value = jsi::Value(runtime, jsi::JSError(runtime, error.what()).value());
  }
  (failed ? reject_ : resolve_).asObject(runtime).asFunction(runtime).call(runtime, value);
}

}  // namespace tenure
